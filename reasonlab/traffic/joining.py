"""Join the requests and replies that were logged apart, as in a batch's input and output files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from operator import attrgetter

from reasonlab.traffic.call import Call
from reasonlab.traffic.log import Log

Key = Callable[[Call], Hashable]
ByFile = dict[int, list[Call]]
Match = tuple[list[Call], list[Call]]  # requests, and the replies that seem to be theirs

# The words by which the names of a request's file and of its reply's differ.
_SIDE = re.compile(
    r"(?<![a-z])((request|response|result|error|input|output)s?|req|resp?|repl(y|ies)|in|out|jsonl?|gz)(?![a-z])"
)


def joined(log: Log) -> list[Call]:
    """Each reply with its request if that is known, and the requests that have no reply."""
    requests, replies = log.lone_requests, log.lone_replies
    taken: set[int] = set()  # the `id` of each request and reply that was matched
    for asked, answered in _matches(log, taken) if requests and replies else ():
        taken.update(map(id, (*asked, *answered)))
        _join(asked, answered, log)
    answered_already = {_content(call) for call in requests if id(call) in taken}
    unanswered = [call for call in requests if id(call) not in taken]
    calls = [*replies, *(call for call in unanswered if not call.link or _content(call) not in answered_already)]
    matched_files = {call.file for call in (*requests, *replies) if id(call) in taken}
    kept = [call for call in calls if not call.is_doubtful or call.file in matched_files]
    log.unrecognised += len(calls) - len(kept)
    return kept


def _matches(log: Log, taken: set[int]) -> Iterator[Match]:
    """By the id that they share. Bodies with none may share a line, or have a file each, under one name."""
    names = [tuple(re.findall(r"[^\W_]+", _SIDE.sub(" ", name.lower()))) for name in log.files]
    yield from _matches_by(attrgetter("link"), log.lone_requests, log.lone_replies, names)

    sides = (log.lone_requests, log.lone_replies)
    long_files = {file for side in sides for file, count in Counter(call.file for call in side).items() if count > 1}

    def place(call: Call) -> Hashable:
        return (call.file, call.line) if call.file in long_files else names[call.file]

    requests = [call for call in log.lone_requests if id(call) not in taken]
    replies = [call for call in log.lone_replies if id(call) not in taken and call.link in (None, call.id)]
    yield from _matches_by(place, requests, replies, names)


def _matches_by(key: Key, requests: list[Call], replies: list[Call], names: list[tuple[str, ...]]) -> Iterator[Match]:
    """Ids such as `request-1` are used again in every batch, so a reply looks first in the file most like its own."""
    keys_in: dict[int, set[Hashable]] = defaultdict(set)
    for call in (*requests, *replies):
        keys_in[call.file].add(key(call))

    @cache
    def nearest(file: int, others: tuple[int, ...]) -> tuple[int, ...]:
        if len(others) == 1:
            return others
        keys, words = keys_in[file], set(names[file])
        fits = [(len(keys & keys_in[each]), len(words & set(names[each])), -len(keys_in[each])) for each in others]
        best = max(fits)
        return tuple(each for each, fit in zip(others, fits, strict=True) if fit == best)

    asked, answered = _grouped(requests, key), _grouped(replies, key)
    for shared in asked.keys() & answered.keys() - {None}:
        files = tuple(asked[shared])
        claims = defaultdict(list)
        for file in answered[shared]:
            claims[nearest(file, files)].append(file)
        for sources, claimants in claims.items():
            found = _in_files(answered[shared], claimants)
            if not _are_of_one_request(found):
                found = _in_files(answered[shared], nearest(sources[0], tuple(claimants)))
            yield _in_files(asked[shared], sources), found


def _grouped(calls: list[Call], key: Key) -> dict[Hashable, ByFile]:
    groups: dict[Hashable, ByFile] = {}
    for call in calls:
        groups.setdefault(key(call), {}).setdefault(call.file, []).append(call)
    return groups


def _in_files(calls: ByFile, files: Iterable[int]) -> list[Call]:
    return [call for file in files for call in calls[file]]


def _join(asked: list[Call], answered: list[Call], log: Log) -> None:
    """A wrong request would be replayed against another's answer, so in doubt a reply stays without one."""
    if len(set(map(_content, asked))) == 1 and _are_of_one_request(answered):
        for call in answered:
            _take_request(call, asked[0])
    elif len(asked) == len(answered) and _is_one_batch_file(asked) and _is_one_batch_file(answered):
        for call, request in zip(answered, asked, strict=True):  # several batches, one after the other
            _take_request(call, request)
    else:
        log.ambiguous += len(answered)


def _are_of_one_request(replies: list[Call]) -> bool:
    """As when it was retried, or its batch was run again."""
    return len({call.input_tokens for call in replies} - {None}) <= 1


def _is_one_batch_file(calls: list[Call]) -> bool:
    return calls[0].source == "batch" and calls[0].file == calls[-1].file


def _content(request: Call) -> Hashable:
    return request.link, request.requested_model, request.prompt, request.request


def _take_request(call: Call, asked: Call) -> None:
    call.requested_model, call.prompt, call.request = asked.requested_model, asked.prompt, asked.request
    call.gap, call.api, call.uses_tools = asked.gap, call.api or asked.api, call.uses_tools or asked.uses_tools
    call.route, call.started = asked.route or call.route, asked.started or call.started
    call.provider, call.host_provider = call.provider or asked.provider, call.host_provider or asked.host_provider
    if call.settings is None or (asked.settings and asked.settings.effort not in (None, "auto")):
        call.settings = asked.settings  # or else the reply named the level that was the default
