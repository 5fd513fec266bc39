"""A provider that caches prompts. A word is a token, and every reply is as long as any other."""

import json
import threading

from tests.standins.server import json_response

OUTPUT = 50


def words(request):
    said = [request.body.get("system") or "", *(each.get("content") or "" for each in request.body["messages"])]
    texts = [each if isinstance(each, str) else json.dumps(each) for each in said]
    return tuple(word for text in texts for word in text.split())


class Cache:
    """It reads the longest start that it has seen, in whole blocks."""

    def __init__(self, block=10):
        self._block, self._seen, self._lock = block, set(), threading.Lock()

    def use(self, prompt):
        """The tokens read and written."""
        starts = [prompt[:end] for end in range(self._block, len(prompt) + 1, self._block)]
        with self._lock:
            read = max((len(each) for each in starts if each in self._seen), default=0)
            self._seen.update(starts)
        return read, len(starts) * self._block - read


def caching(*, bills_writes=False, charge=None):
    """On the chat format. Given a tool, it calls that once. `charge` gives the cost that a reply reports."""
    cache = Cache()

    def respond(request):
        prompt = words(request)
        read, written = cache.use(prompt)
        details = {"cached_tokens": read, "cache_write_tokens": written if bills_writes else 0}
        usage = {"prompt_tokens": len(prompt), "completion_tokens": OUTPUT, "prompt_tokens_details": details}
        if charge:
            usage["cost"] = charge(len(prompt), OUTPUT, read)
        message = {"role": "assistant", "content": "7"}
        if "tools" in request.body and request.body["messages"][-1]["role"] != "tool":
            function = {"name": request.body["tools"][0]["function"]["name"], "arguments": "{}"}
            message = {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": function}]}
        return json_response({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})

    return respond
