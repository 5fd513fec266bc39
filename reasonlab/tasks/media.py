"""A task's images and PDFs: read them, check them, and bound the tokens that they cost."""

import json
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from reasonlab.errors import InputError
from reasonlab.request import Attachment, File, Image, Json, Media, Request
from reasonlab.storage.opening import open_store
from reasonlab.wire.formats import conversation_in, read_conversation
from reasonlab.wire.parts import source_at

PDF = "application/pdf"
IMAGE_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "MPO": "image/jpeg", "WEBP": "image/webp", "GIF": "image/gif"}
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")

# OpenAI's limits, which are the widest (developers.openai.com/api/docs/guides/images-vision).
MAX_BYTES = 50_000_000
PATCH_PIXELS, MAX_PATCHES = 32, 30_000
TOKENS_PER_PATCH = 2.46  # its highest rate, which is above Anthropic's for any size
LEAST_IMAGE_TOKENS = 1500  # Gemini counts 1,120 whatever the size, and GPT-4o up to 1,445
# Anthropic counts up to 3,000 tokens for a page's text, and up to 4,784 for its picture.
TOKENS_PER_PAGE = 8000


class Size(NamedTuple):
    media_type: str
    width: int = 0
    height: int = 0
    pages: int = 0

    @property
    def patches(self) -> int:
        return math.ceil(self.width / PATCH_PIXELS) * math.ceil(self.height / PATCH_PIXELS)


_SIZES: WeakKeyDictionary[Media, Size] = WeakKeyDictionary()


def read_attachment(location: str) -> Image | File:
    if location.lower().startswith(("http://", "https://")):
        is_pdf = PurePosixPath(urlsplit(location).path).suffix.lower() == ".pdf"
        return File(url=location) if is_pdf else Image(url=location)
    name = None if location.startswith("data:") else Path(location).name
    try:
        if name and (size := Path(location).stat().st_size) > MAX_BYTES:
            raise InputError(f"it has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6} MB. Make it smaller.")
        return _attachment(Path(location).read_bytes() if name else source_at(location)["media"].data, name)
    except (OSError, ValueError) as error:
        raise InputError(f"{location[:200]} cannot be sent: {getattr(error, 'strerror', None) or error}") from None


def as_column(locations: Sequence[str], parts: Sequence[Attachment]) -> str:
    """The `attachments` of a run: a JSON list with the `url`, or the `path` and `sha256`, of each."""
    described: list[Json] = []
    for location, part in zip(locations, parts, strict=True):
        if part.media and not location.startswith("data:"):
            described.append({"path": location, "sha256": part.media.sha256})
        else:
            described.append({"url": location})
    return json.dumps(described, ensure_ascii=False)


def attachments_of(prompt: str, column: str | None) -> tuple[Image | File, ...]:
    """The images and files of a run, from its `prompt` and `attachments`."""
    turns = conversation_in(prompt)
    inline = Request(read_conversation(turns)[0]).attachments() if turns else []
    return (*inline, *map(read_recorded, json.loads(column or "[]")))


def read_recorded(described: Json) -> Image | File:
    """One entry of a run's `attachments`."""
    if "url" in described:
        if not described["url"].lower().startswith(("http://", "https://", "data:")):  # a file needs its hash
            raise InputError(f"{described['url'][:200]} is not a URL.")
        return read_attachment(described["url"])
    path = Path(described["path"])
    if "store" in described and Path(described["store"]).is_file():  # `load` names it where the file is gone
        with closing(open_store(described["store"], read_only=True)) as store:
            return _attachment(store.content(described["sha256"]) or b"", path.name)
    attachment = read_attachment(str(path))
    if not attachment.media or attachment.media.sha256 != described["sha256"]:
        raise InputError(f"{path} has changed since its run was made.")
    return attachment


def _attachment(data: bytes, name: str | None) -> Image | File:
    measured = _measure(data)
    media = Media(measured.media_type, data)
    _SIZES[media] = measured
    return File(media=media, name=name) if measured.pages else Image(media=media)


def most_tokens(attachment: Attachment) -> int:
    """The most that any provider is known to count for it. What stands at a URL is guessed to be one page."""
    if attachment.media is None:
        return TOKENS_PER_PAGE
    size = size_of(attachment.media)
    return TOKENS_PER_PAGE * size.pages or max(LEAST_IMAGE_TOKENS, math.ceil(TOKENS_PER_PATCH * size.patches))


def check_limits(attachments: Iterable[Attachment], limits: Mapping[str, int]) -> None:
    """Refuse a task's files if they exceed `MAX_BYTES`, or one of a provider's `limits` from the catalogue."""
    files = [part.media for part in attachments if part.media]
    images = {media: size_of(media) for media in files if not size_of(media).pages}
    sides = [side for size in images.values() for side in (size.width, size.height)]
    found = {
        "total_bytes": ("its files have {:,} bytes", sum(len(media.data) for media in files)),
        "image_bytes": ("an image has {:,} bytes", max((len(media.data) for media in images), default=0)),
        "image_side": ("an image has a side of {:,} pixels", max(sides, default=0)),
        "pages": ("its files have {:,} pages", sum(size_of(media).pages for media in files)),
    }
    for name, limit in {"total_bytes": MAX_BYTES, **limits}.items():
        words, amount = found[name]
        if amount > limit:
            raise InputError(f"{words.format(amount)}, and the limit is {limit:,}. Make it smaller.")


def size_of(media: Media) -> Size:
    if media not in _SIZES:
        _SIZES[media] = _measure(media.data)
    return _SIZES[media]


def _measure(data: bytes) -> Size:
    """The type and size of an image or a PDF. The type comes from the bytes, and not from the file's name."""
    import PIL.Image
    import pypdfium2

    try:
        if b"%PDF-" in data[:1024]:
            with pypdfium2.PdfDocument(data) as document:
                return Size(PDF, pages=len(document))
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(BytesIO(data), formats=_FORMATS) as image:
            size = Size(IMAGE_TYPES[str(image.format)], *image.size)
            if size.patches <= MAX_PATCHES:
                image.draft(None, (1, 1))  # a JPEG need not be decoded at its full size to show that it is whole
                image.load()
                return size
    except PIL.Image.DecompressionBombError:
        pass
    except (OSError, SyntaxError, pypdfium2.PdfiumError):
        raise InputError(
            "it is not a whole PNG, JPEG, WebP or GIF image, or a PDF that opens with no password."
        ) from None
    raise InputError(f"it has more than {MAX_PATCHES * PATCH_PIXELS**2 / 1e6:.0f} million pixels. Make it smaller.")
