"""Which model a logged call goes to. A log gives only a name: every address and key is the user's own."""

from collections.abc import Iterable
from dataclasses import replace

from reasonlab.catalog.bundled import BUILT_IN, undated
from reasonlab.catalog.environment import url_variables
from reasonlab.catalog.lookup import Models, look_up
from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import BuiltIn, find_provider, require_key
from reasonlab.errors import InputError
from reasonlab.local.weights import check_model_id


class LoggedModels:
    """`own` has the profile of each logged model that can be called, and `problems` says why the others cannot."""

    def __init__(self, names: Iterable[str], models: Models | None) -> None:
        self.given = [] if models is None else look_up(models)
        for profile in self.given:
            if profile.is_local:
                check_model_id(profile.model.id)
        self.own: dict[str, Profile] = {}
        self.problems: dict[str, str] = {}
        names = list(names)
        self._find(names, needs_key=True)
        if not (self.own or self.given):  # a stored replay needs no key, and the runner asks for one if it does
            self._find(names, needs_key=False)

    def _find(self, names: list[str], *, needs_key: bool) -> None:
        for name in names:
            try:
                self.own[name] = self._among_given(name) or _built_in(name, needs_key=needs_key)
                self.problems.pop(name, None)
            except InputError as error:
                self.problems[name] = str(error)

    def _among_given(self, name: str) -> Profile | None:
        """The model of that name, or else the only one that has its id or serves it, as on a gateway."""
        if same := [profile for profile in self.given if profile.name == name]:
            return same[0]
        provider, _, rest = name.partition("/")
        if provider in BUILT_IN and provider not in ("litellm", "azure"):
            alike = [each for each in self.given if each.model.serves == name or _is_dated(each, name)]
        else:
            alike = [each for each in self.given if each.model.id in (name, rest)]
        return alike[0] if len(alike) == 1 else None


def _is_dated(profile: Profile, name: str) -> bool:
    return undated(profile.name) == undated(name)


def _built_in(name: str, *, needs_key: bool) -> Profile:
    provider_name, _, model_id = name.partition("/")
    if provider_name not in BUILT_IN or not model_id:
        raise InputError(
            f"The provider of {name!r} is not known. Say where it runs, as in "
            f"models=rl.Model({name!r}, rl.Provider(name, base_url)), or give other models."
        )
    provider = find_provider(provider_name)
    assert isinstance(provider, BuiltIn)
    if provider.lacks_key:
        if needs_key:
            require_key(provider)
    elif provider_name == "local":
        raise InputError(f"{name} would run on this machine. To allow that, give models={name!r}.")
    elif not (provider.api_key or provider.address_source):
        variables = " or ".join(url_variables(provider_name))
        raise InputError(f"{provider_name} is not set up. Set {variables}, or give models={name!r}.")
    try:
        (profile,) = look_up(name)
    except InputError as error:
        raise InputError(
            f"{name} may have been shut down, so give the models to replay its calls on. {error}"
        ) from None
    if profile.retirement and profile.retirement.stops_calls:
        raise InputError(f"{profile.retirement.notice(name)} Give the models to replay its calls on.")
    return profile


def with_budget(profile: Profile, level: str, thinking_budget: int) -> Profile:
    """The same model, on which this level sends a logged thinking budget."""
    if profile.budgets.get(level) == thinking_budget:
        return profile
    return Profile.of(replace(profile.model, efforts={level: thinking_budget}), profile.provider, profile.listed)
