"""A promptfoo result names its provider, but the effort is in the configuration. This finds one from the other."""

import re
from collections import Counter
from typing import Any

from reasonlab.storage.logs.run import Json

# As in openai:chat:gpt-5. The middle part names an API, not a model.
_ID = re.compile(r"([\w-]+):(?:(?:chat|responses|messages|completion|converse):)?(?!//)(.+)")
_SCRIPTS = ("file", "python", "exec", "golang", "ruby", "webhook", "package")


def model_name(provider: Json) -> str:
    """`provider/id` for a hosted model. A script or a URL goes by its label, if it has one."""
    found = _ID.fullmatch(provider["id"])
    if found and found[1] not in _SCRIPTS:
        return f"{found[1]}/{found[2]}"
    return provider.get("label") or re.sub(r"(?<=//)[^/]*@|\?.*", "", provider["id"])


class Providers:
    def __init__(self, configured: Any, columns: list[Json], results: list[Json]) -> None:
        """`columns` has an entry for each provider and prompt, in the order of the configuration."""
        self._entries = [
            _entry(each) for each in (configured if isinstance(configured, list) else [configured]) if each
        ]
        self._columns = columns
        cells = Counter((result.get("testIdx"), result.get("promptIdx")) for result in results)
        self._shared_columns = {column for (_, column), count in cells.items() if count > 1}

    def config_of(self, result: Json) -> Json | None:
        """None if the file does not say."""
        provider = result["provider"]
        if isinstance(provider.get("config"), dict):
            return dict(provider["config"])
        label, name = provider.get("label") or None, model_name({"id": provider["id"]})
        entries = [entry for entry in self._entries if (entry.get("label") or None) == label]
        same_model = [entry for entry in entries if model_name({"id": entry["id"]}) == name]
        configs: list[Json] = [entry.get("config") or {} for entry in same_model or (entries if label else [])]
        if not configs:
            return None
        if all(config == configs[0] for config in configs):
            return configs[0]
        return self._by_position(result.get("promptIdx"), configs)

    def _by_position(self, column: int | None, configs: list[Json]) -> Json | None:
        """Some releases put the results of providers with one name into one column, where nothing tells them apart."""
        if column is None or column in self._shared_columns or column >= len(self._columns):
            return None
        keys = [(each.get("provider"), each.get("id"), each.get("label")) for each in self._columns]
        if keys.count(keys[column]) != len(configs):
            return None
        return configs[keys[:column].count(keys[column])]


def _entry(given: Any) -> Json:
    """An id, an object with an id, or a mapping from an id to its options."""
    if not isinstance(given, dict):
        return {"id": str(given)}
    if isinstance(given.get("id"), str):
        return given
    name, options = next(iter(given.items()))
    return {"id": name} | (options if isinstance(options, dict) else {})
