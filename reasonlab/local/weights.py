"""Find a local model's GGUF file, downloading or converting it the first time."""

import re
import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from reasonlab.display.bar import Bar
from reasonlab.errors import InputError, ReasonlabError, did_you_mean, missing_extra
from reasonlab.storage.cache import cache_folder


@dataclass(frozen=True)
class Recipe:
    gguf: str  # owner/repository/file on the hub
    publisher: str  # the repository with the safetensors, for when that file cannot be had
    quantization: str
    gguf_gb: float
    publisher_gb: float


RECIPES = {
    "smollm3-3b": Recipe("ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf", "HuggingFaceTB/SmolLM3-3B", "Q4_0", 1.9, 6.2),
    "smollm2-1.7b": Recipe(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF/smollm2-1.7b-instruct-q4_k_m.gguf",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "Q4_0",
        1.0,
        3.4,
    ),
    "smollm2-360m": Recipe(
        "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf",
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "Q8_0",
        0.4,
        0.7,
    ),
    "smollm2-135m": Recipe(
        "bartowski/SmolLM2-135M-Instruct-GGUF/SmolLM2-135M-Instruct-Q8_0.gguf",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "Q8_0",
        0.1,
        0.3,
    ),
}
_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf)", re.IGNORECASE)
_SOURCE_FILES = re.compile(r"(config|tokenizer|tokenizer_config)\.json|model[\w-]*\.safetensors")


def check_model_id(model_id: str) -> None:
    if not (model_id in RECIPES or _own_file(model_id) or _HUB_FILE.fullmatch(model_id)):
        raise InputError(
            f"There is no local model or file {model_id!r}.{did_you_mean(model_id, RECIPES)} "
            f"Use one of {', '.join(RECIPES)}, the path of a GGUF file, or owner/repository/file.gguf on the hub."
        )


def has_extra() -> bool:
    return all(map(find_spec, ("xllamacpp", "huggingface_hub", "gguf", "safetensors", "ml_dtypes")))


def check_extra() -> None:
    if not has_extra():
        raise missing_extra("local", "Running a local model")


def fingerprint(model_id: str) -> str:
    """Changes when a user's own file is replaced, so that stored runs of the old one are not reused."""
    file = _own_file(model_id)
    return f"{file.stat().st_size}:{file.stat().st_mtime_ns}" if file else ""


def download_size(model_id: str) -> str | None:
    """How much the model's first call downloads, in words; None if nothing. The hub is not asked."""
    if _own_file(model_id) or _cached_file(model_id).exists():
        return None
    if recipe := RECIPES.get(model_id):
        return f"{recipe.gguf_gb} GB, or {recipe.publisher_gb} GB if the weights must be converted"
    return "a file that may be several GB"


def find_weights(model_id: str, *, progress: bool = True) -> Path:
    if file := _own_file(model_id):
        return file
    target = _cached_file(model_id)
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    # Work happens beside the target, which appears only when whole. An interrupted download is picked up from here.
    workshop = target.with_suffix(".partial")
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            try:
                _fetch(model_id, workshop, progress).replace(target)
            except Exception as error:
                raise ReasonlabError(f"Could not get the weights of {model_id}: {error}") from error
            shutil.rmtree(workshop)
    return target


def _cached_file(model_id: str) -> Path:
    return cache_folder() / (f"{model_id}.gguf" if model_id in RECIPES else model_id)


def _own_file(model_id: str) -> Path | None:
    path = Path(model_id).expanduser()
    return path.resolve() if model_id not in RECIPES and path.is_file() else None


def _fetch(model_id: str, workshop: Path, progress: bool) -> Path:
    from huggingface_hub import model_info
    from huggingface_hub.errors import HfHubHTTPError

    from reasonlab.local.convert import convert

    recipe = RECIPES.get(model_id)
    owner, name, file = (recipe.gguf if recipe else model_id).split("/", 2)
    try:
        _download(f"{owner}/{name}", [file], workshop, progress)
    except HfHubHTTPError as error:
        if recipe is None or error.response.status_code not in (401, 403, 404):
            raise
    else:
        return workshop / file

    files = [each.rfilename for each in model_info(recipe.publisher).siblings or ()]
    _say(f"No ready GGUF of {model_id} can be had, so the publisher's weights are converted, once.", progress)
    _download(recipe.publisher, list(filter(_SOURCE_FILES.fullmatch, files)), workshop, progress)
    convert(workshop, workshop / "converted.gguf", recipe.quantization, progress=progress)
    return workshop / "converted.gguf"


def _download(repository: str, files: list[str], folder: Path, progress: bool) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    class Download(Bar):
        def __init__(self, **options: object) -> None:
            shown = {key: options[key] for key in ("total", "initial", "desc") if key in options}
            super().__init__(unit="B", unit_scale=True, leave=False, disable=not progress, **shown)  # type: ignore[call-overload]

    sizes = {file: get_hf_file_metadata(hf_hub_url(repository, file)).size or 0 for file in files}
    needed = sum(size for file, size in sizes.items() if not (folder / file).exists())
    free = shutil.disk_usage(folder.parent).free
    if needed > free:
        raise OSError(
            f"it takes {needed / 1e9:.1f} GB and {free / 1e9:.1f} GB are free. Set REASONLAB_CACHE to another disk."
        )
    _say(f"Downloading {needed / 1e9:.1f} GB from {repository} to {folder.parent}", progress)
    for file in files:
        hf_hub_download(repository, file, local_dir=folder, tqdm_class=Download)


def _say(message: str, progress: bool) -> None:
    if progress:
        print(message, file=sys.stderr, flush=True)
