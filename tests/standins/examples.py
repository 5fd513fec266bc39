"""A made-up model for the examples in the docs. It does sums at the deeper levels, and gives verdicts when asked."""

import re

from tests.standins.replies import Said, any_provider, is_a_probe, level_of

VERDICTS = {"VERDICT: TIE": "VERDICT: 1", "RATING: N": "RATING: 4", "VERDICT: INCORRECT": "VERDICT: CORRECT"}


def respond(request):
    if is_a_probe(request):
        return any_provider(request)
    asked, level = str(request.body), level_of(request) or "low"
    for instruction, verdict in VERDICTS.items():
        if instruction in asked:
            return Said(verdict).to(request)
    if "model" in request.body and (found := re.search(r"What is (\(?\d[-+*()\d ]+)\?", asked)):
        is_too_hard = level in ("none", "low") and found[1].count("*") > 1
        return Said.at(level, answer=str(eval(found[1]) + is_too_hard)).to(request)
    return any_provider(request)
