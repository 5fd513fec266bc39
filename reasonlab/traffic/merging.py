"""Count each call once, however many spans or files it stands in."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from reasonlab.traffic.call import Call, Span
from reasonlab.traffic.log import Log

Trace = dict[str, Span]

_FROM_OTHER = (
    *("id", "route", "provider", "host_provider", "requested_model", "served_model", "proxy_model", "api", "tier"),
    *("started", "latency_s", "first_token_s", "price"),
)
_OF_INPUT = ("input_tokens", "cached_tokens", "cache_write_tokens", "cache_write_1h_tokens")
_OF_OUTPUT = ("output_tokens", "reasoning_tokens", "tokens_source", "reasoning_kind")
# The steps of a framework, which say nothing of the application.
_GENERIC_STEP = re.compile(r"Runnable|Chat[A-Z]|ai\.|(model_request|call_llm|agent|llm|model|POST|GET)$")
_ID_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{16,}\b|\d{3,}", re.IGNORECASE)
_FEWEST_IDS = 3
_MOST_AT_ONCE = 100  # of the calls with the same counts, so that the search for a twin stays quick
_MOST_NESTING = 200  # a damaged trace may have a circle of parents
_SHORTEST_UNIQUE_ID = 16  # Ollama numbers its replies from 0 to 999


def calls_in_traces(log: Log) -> list[Call]:
    """The innermost record of each call, with what only the spans around it have."""
    calls, places = [], []
    for trace_id, trace in log.traces.items():
        found = _innermost(trace) if sum(span.call is not None for span in trace.values()) > 1 else trace
        for span_id, span in found.items():
            if call := span.call:
                call.route = _route(span, trace, log) or (log.services.get(trace_id) if log.rule is None else None)
                calls.append(call)
                places.append(call.id or f"{trace_id}/{span_id}")
    twins = _twins(calls) if len({call.source for call in calls}) > 1 else set()
    log.repeats += len(twins)
    for call, place in zip(calls, places, strict=True):
        call.id = call.id or place
    calls = [call for call in calls if id(call) not in twins]
    if log.rule is None:
        _drop_ids_from_routes(calls)
    return calls


def distinct(calls: list[Call], log: Log) -> list[Call]:
    """Two records are of one call if they have its id, or are alike in all else and stand in different files."""
    kept: list[Call] = []
    by_id: dict[str, Call] = {}
    others: dict[int, Call] = {}  # by a hash of their content
    seen: Counter[int] = Counter()
    for call in calls:
        earlier = by_id.setdefault(call.id, call) if call.id else call
        if earlier is not call and not _is_same(call, earlier):  # a server that gives its replies one id
            earlier = others.setdefault(_content(call), call)
        elif not call.id and len(log.files) > 1:
            content = _content(call)
            seen[hash((content, call.file))] += 1
            earlier = others.setdefault(hash((content, seen[hash((content, call.file))])), call)
        if earlier is call:
            kept.append(call)
        else:
            _fill(earlier, call)
            log.repeats += 1
    return kept


def _twins(calls: list[Call]) -> set[int]:
    """The `id` of each span that only repeats another, which takes what it lacks from it.

    A tracer that works by callbacks, as LangChain's do, is no parent of the SDK's span and may lack the reply's id.
    """
    by_tokens = defaultdict(list)
    for call in calls:
        if call.output_tokens and call.started and call.latency_s:
            by_tokens[call.input_tokens, call.output_tokens].append(call)
    twins = set()
    for alike in by_tokens.values():
        running: list[Call] = []
        for call in sorted(alike, key=lambda each: (each.started, -_end(each))):
            running = [each for each in running[-_MOST_AT_ONCE:] if _end(each) > (call.started or 0)]
            if outer := next((each for each in running if _is_twin(call, each)), None):
                _fill(call, outer)
                twins.add(id(outer))
                running = [each for each in running if each is not outer]
            running.append(call)
    return twins


def _is_twin(inner: Call, outer: Call) -> bool:
    if inner.source == outer.source or (inner.id and outer.id) or _end(inner) > _end(outer):
        return False
    return inner.answer == outer.answer or not (inner.answer and outer.answer)


def _end(call: Call) -> float:
    return (call.started or 0) + (call.latency_s or 0)


def _is_same(call: Call, other: Call) -> bool:
    if call.source == other.source:
        is_alike = call.prompt == other.prompt or None in (call.prompt, other.prompt)
        # Two integrations may each report one call to Langfuse, a moment apart.
        apart = abs((call.started or 0) - (other.started or 0))
        overlaps = not apart or (call.source == "langfuse" and apart < min(call.latency_s or 0, other.latency_s or 0))
        return is_alike and overlaps and call.output_tokens == other.output_tokens
    return len(call.id or "") >= _SHORTEST_UNIQUE_ID or call.output_tokens == other.output_tokens


def _content(call: Call) -> int:
    about = (call.id, call.route, call.requested_model, call.started, call.latency_s, call.request)
    return hash((*about, call.prompt, call.answer, call.error, call.input_tokens, call.output_tokens))


def _innermost(trace: Trace) -> Trace:
    inside: dict[str, list[str]] = defaultdict(list)
    depths = {}
    for span_id, span in trace.items():
        if span.call:
            above = list(_above(span, trace))
            depths[span_id] = len(above)
            outer_id, outer = next(((key, each) for key, each in above if each.call or each.is_tool), ("", None))
            if outer and outer.call and len(above) < _MOST_NESTING:
                inside[outer_id].append(span_id)
    wrappers = set()
    for outer_id in sorted(inside, key=depths.__getitem__):  # outermost first, so that fields pass all the way down
        outer_call = trace[outer_id].call
        inner = [call for span_id in inside[outer_id] if (call := trace[span_id].call)]
        if outer_call and not _is_own_call(outer_call, inner):
            wrappers.add(outer_id)
            _pass_down(outer_call, inner)
    return {span_id: span for span_id, span in trace.items() if span_id not in wrappers}


def _is_own_call(outer: Call, inner: list[Call]) -> bool:
    """A call that is made while another's stream is open becomes its child. Each then has a reply of its own."""
    is_summed = outer.output_tokens == sum(call.output_tokens or 0 for call in inner)
    has_own_reply = all(call.id and call.id != outer.id and call.output_tokens != outer.output_tokens for call in inner)
    return bool(outer.id and outer.output_tokens) and has_own_reply and not is_summed


def _pass_down(outer: Call, inner: list[Call]) -> None:
    """Several calls that replied are the steps of a loop, whose requests differ. Failed ones are retries."""
    replied = [call for call in inner if call.status != "error"]
    for call in inner:
        if len(inner) == 1 or (len(replied) == 1 and call is replied[0]):
            _fill(call, outer)
        elif len(replied) <= 1:
            call.fill_request(outer)
        call.provider = call.provider or outer.provider


def _fill(call: Call, other: Call) -> None:
    """Take from another record of the call what this one lacks. Counts that disagree are not mixed."""
    for name in _FROM_OTHER:
        if getattr(call, name) is None:
            setattr(call, name, getattr(other, name))
    call.fill_request(other)
    if call.status == "error":
        return
    if not call.answer and (other.answer or call.status == "skipped"):
        call.answer, call.status, call.error = other.answer, other.status, other.error
    call.reasoning = call.reasoning or other.reasoning
    # A tracer may leave Gemini's reasoning out of the output.
    if other.reasoning_tokens and call.output_tokens == (other.output_tokens or 0) - other.reasoning_tokens:
        call.output_tokens, call.cost_usd = other.output_tokens, None
    agreed = [names for names in (_OF_INPUT, _OF_OUTPUT) if getattr(call, names[0]) in (None, getattr(other, names[0]))]
    for name in (*(name for names in agreed for name in names), *(["cost_usd"] if len(agreed) == 2 else [])):
        if getattr(call, name) is None:
            setattr(call, name, getattr(other, name))


def _above(span: Span, trace: Trace) -> Iterator[tuple[str, Span]]:
    for _ in range(_MOST_NESTING):
        if span.parent not in trace:
            return
        yield span.parent, trace[span.parent]
        span = trace[span.parent]


def _route(span: Span, trace: Trace, log: Log) -> str | None:
    """The nearest that a span states. By default it is otherwise the name of the step that made the call."""
    if span.route:
        return span.route
    above = [each for _, each in _above(span, trace)]
    if (stated := next((each.route for each in above if each.route), None)) or log.rule is not None:
        return stated
    steps = [each.name for each in above if each.name and not each.call]
    own_name = span.name if span.call and span.call.source == "langfuse" else None
    return next((name for name in steps if not _GENERIC_STEP.match(name)), steps[-1] if steps else own_name)


def _drop_ids_from_routes(calls: list[Call]) -> None:
    """Traces named "ticket-001", "ticket-002" and so on are of one route."""
    patterns = {route: _ID_IN_NAME.sub("*", route) for route in {call.route for call in calls} if route}
    counts = Counter(patterns.values())
    merged = {route: pattern for route, pattern in patterns.items() if counts[pattern] >= _FEWEST_IDS}
    for call in calls if merged else ():
        call.route = merged.get(call.route or "", call.route)
