"""The store's lookup key. Changing it makes users pay again; tests/collect/request_keys.json holds it in place."""

import hashlib
import json

from reasonlab.collect.planning.route import Route
from reasonlab.tasks.task import Task


def request_key(route: Route, task: Task, repeat: int, part_of: str | None) -> str:
    """A hash of the model, server, request, label and repeat, and of the run that the request is a part of."""
    body = route.body(task, repeat)
    identity = [route.profile.name, route.server, route.api, route.effort, body, route.options["label"], repeat]
    return hashlib.sha256(json.dumps([*identity, task.twin, part_of], sort_keys=True).encode()).hexdigest()
