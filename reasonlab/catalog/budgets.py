"""Whether a model takes a thinking budget that is given as a number, and on which format."""

from dataclasses import replace

from reasonlab.catalog.bundled import BUILT_IN
from reasonlab.catalog.profile import Profile
from reasonlab.runs.effort import Budget


def budget_effect(profile: Profile, api: str) -> str | None:
    """`cut`, `hint`, `level` or `unknown`. None if the model would refuse or ignore a budget on this format."""
    if not profile.reasons:
        return None
    facts = profile.formats[api]
    if not profile.takes_budgets:
        has_levels = set(profile.efforts or ()) - {"off", "auto"}
        return "level" if has_levels and facts.get("budget_picks_level") else None
    effect: str | None = facts.get("budget_effect")
    return effect if profile.provider.name in BUILT_IN else "unknown"


def api_for_budgets(profile: Profile) -> str | None:
    """The best of a built-in provider's formats that takes a budget."""
    if profile.provider.name not in BUILT_IN:
        return None
    apis = (mode.split()[0] for mode in profile.modes)
    return next((api for api in apis if budget_effect(profile, api)), None)


def why_not_taken(profile: Profile, tokens: int, api: str) -> str | None:
    if budget_effect(profile, api) is None:
        if other := api_for_budgets(profile):
            return f"{profile.name} takes no thinking budget on the {api} format. Use api={other!r}."
        return f"{profile.name} takes no thinking budget. Give it efforts in place of budgets."
    if tokens == 0:
        cannot_stop = profile.why_unsupported("off", api)
        return cannot_stop and f"A budget of 0 is 'off', and {cannot_stop}"
    least, most = profile.formats[api].get("budget_range", (profile.min_budget or 1, None))
    if tokens < least:
        return f"{profile.name} takes no thinking budget below {least:,} tokens."
    if most and tokens > most:
        return f"{profile.name} takes no thinking budget above {most:,} tokens."
    if profile.limit_bounds_reasoning and profile.output_limit and tokens >= profile.output_limit:
        return f"{profile.name} writes at most {profile.output_limit:,} tokens, and a budget must be below that."
    return None


def sending(profile: Profile, tokens: int, api: str) -> Profile:
    """The same model, with this budget for its only level. It serves to spell a request."""
    if tokens == 0 and profile.provider.name in BUILT_IN:
        return profile  # the request of its own `off`
    facts = profile.formats[api]
    # A format that spells its levels as budgets needs no other field for one.
    formats = {**profile.formats, api: facts | {"budget": facts["budget"] or facts["level"]}}
    return replace(profile, budgets={Budget(tokens): tokens}, takes_budgets=True, formats=formats)
