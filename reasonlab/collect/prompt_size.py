"""How many input tokens a request has, before a provider has counted them."""

import json

import msgspec

from reasonlab.request import Attachment, File, Other, Request, Text, ToolResult
from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.tasks.media import most_tokens
from reasonlab.wire.effort import leaves

# A token is at least a byte, so a prompt's bytes bound its tokens, once the chat template is allowed for.
TEMPLATE_TOKENS, TOKENS_PER_TURN = 100, 10
# A schema or an extra field can make the provider add a prompt of its own; Venice's is up to 1,750 tokens.
FEATURE_TOKENS = 2000
# Providers scale a large image down, and gpt-4o-mini counts the most for one: 48,169 tokens.
LARGEST_IMAGE, LONGEST_CONTEXT = 50_000, 2_000_000
MARGIN = 1.1  # a guess at a prompt's tokens is raised by this factor before a limit is fitted beside it
_REFERENCES = ("file_id", "url", "file_url", "file_uri")


def input_bound(request: Request) -> int:
    """The most input tokens that a request can have."""
    if _refers_elsewhere(request):
        return LONGEST_CONTEXT
    features = [each for each in (request.schema, request.extra_body, request.tools) if each]
    tokens = TEMPLATE_TOKENS + TOKENS_PER_TURN * max(0, len(request.messages) - 2)
    tokens += FEATURE_TOKENS + len(json.dumps(msgspec.to_builtins(features))) if features else 0
    tokens += len(request.continuation.thought.encode()) if request.continuation else 0
    for part in request.contents():
        if isinstance(part, Text):
            tokens += len(part.text.encode())
        elif isinstance(part, Attachment):
            tokens += most_tokens(part) if part.media else LARGEST_IMAGE
        elif isinstance(part, ToolResult):
            tokens += TOKENS_PER_TURN
        else:
            tokens += len(json.dumps(msgspec.to_builtins(part)))
    return tokens


def typical_input(request: Request) -> int:
    """A guess at its input tokens, for use before any are counted."""
    text = sum(len(message.text.encode()) for message in request.messages)
    return text // BYTES_PER_TOKEN + sum(map(most_tokens, request.attachments()))


def is_of_known_size(request: Request) -> bool:
    return not _refers_elsewhere(request) and all(part.media for part in request.attachments())


def _refers_elsewhere(request: Request) -> bool:
    """To a document or a recording that the provider will fetch, and that may be of any length."""
    for part in request.contents():
        if isinstance(part, File) and part.url:
            return True
        if isinstance(part, Other) and any(path[-1] in _REFERENCES for path, _ in leaves(part.fields)):
            return True
    return False
