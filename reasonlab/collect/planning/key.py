"""The store's lookup key. Changing it makes users pay again; tests/collect/request_keys.json holds it in place.

The key is a hash of the request as the first release would have spelled it, by the frozen catalog/first_release.toml.
So a request can be corrected, or sent with a fallback, and its stored run is still found. Headers are no part of it.
"""

import hashlib
import json

from reasonlab.collect.planning.body import seed_fields
from reasonlab.collect.planning.route import Route
from reasonlab.storage.text import as_json
from reasonlab.tasks.task import Task
from reasonlab.wire.conversation import conversation, open_thought


def request_key(route: Route, task: Task, repeat: int, part_of: str | None) -> str:
    """A hash of the model, server, request, label and repeat, and of the run that the request is a part of."""
    key = first_release_key(route, task, repeat, part_of)
    if task.cut:
        return _digest([key, task.messages, task.cut.thought])
    if part_of is None and route.takes_steps:  # a whole run, which an edited function must not be answered by
        functions = [route.asked.get("tools"), route.asked.get("solver"), route.max_steps]
        # A solver is shown every column of its task.
        shown = as_json({**task.row(), "expected": None}) if route.solver else None
        return _digest([key, task.messages, route.fixed.get("tools"), functions, shown])
    if route.options["tools"]:
        return _digest([key, task.messages, route.fixed["tools"], task.tool_turns])
    return _digest([key, task.messages]) if was_sent_in_part(route, task) else key


def first_release_key(route: Route, task: Task, repeat: int, part_of: str | None) -> str:
    turns = conversation(route.api, task.conversation(route.options["system"]), only_text=True)
    seed = seed_fields(route.profile.as_first_released.dialects[route.api], route.options["seed"], repeat)
    body = route.as_first_released | turns | seed
    identity = [route.profile.name, route.server, route.api, route.effort, body, route.options["label"], repeat]
    return _digest([*identity, task.twin, part_of])


def was_sent_in_part(route: Route, task: Task) -> bool:
    """The first release dropped an open thought, and all but the text of a block. Its key cannot tell those apart."""
    if not task.messages:
        return False
    has_more_than_text = conversation(route.api, task.messages) != conversation(
        route.api, task.messages, only_text=True
    )
    return has_more_than_text or open_thought(task.messages) is not None


def _digest(identity: list[object]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
