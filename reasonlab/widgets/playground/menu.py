"""The models that a playground offers, and the levels of each."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from reasonlab.catalog.bundled import bundled_ids
from reasonlab.catalog.lookup import Models, listing_of, look_up
from reasonlab.catalog.model import Model
from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import BuiltIn, find_provider, providers_with_keys
from reasonlab.collect.options import Options
from reasonlab.collect.target import Efforts, Target, levels_to_run, targets_of, with_budgets
from reasonlab.errors import InputError, notices_to
from reasonlab.local.weights import RECIPES, check_model_id
from reasonlab.runs.effort import Budget


class Levels(NamedTuple):
    targets: dict[str, Target]  # those that can run
    notes: list[str]


class Menu:
    """Listings are fetched once, here, so that picking a model never waits on the network."""

    def __init__(self, models: Models | None, efforts: Efforts, options: Options) -> None:
        self._efforts = with_budgets(efforts, options)
        self._options = options.copy()
        self._levels: dict[str, Levels] = {}
        self.notes: list[str] = []
        with notices_to(self.notes.append):
            profiles = self._within_reach() if models is None else look_up(models)
        self._profiles = {profile.name: profile for profile in profiles}
        named = [each for each in self._efforts if not isinstance(each, Budget)]
        if named or not self._efforts:
            with notices_to(lambda _: None):
                levels_to_run(profiles[0], named, profiles[0].provider.api)  # refuses a misspelt level
        # A named model that cannot run is refused now. One that is merely offered says so when it is picked.
        for profile in [] if models is None else profiles:
            if profile.is_local:
                check_model_id(profile.model.id)
            self._levels[profile.name] = self._resolve(profile)

    @property
    def names(self) -> list[str]:
        return list(self._profiles)

    def levels(self, model: str, system: str | None) -> Levels:
        if system != self._options["system"]:
            self._options, self._levels = self._options | {"system": system}, {}
        if model not in self._levels:
            try:
                self._levels[model] = self._resolve(self._profiles[model])
            except InputError as error:
                self._levels[model] = Levels({}, [str(error)])
        return self._levels[model]

    def with_current_keys(self, targets: Sequence[Target]) -> list[Target]:
        """The same targets, with each key and address read again, since the user may have corrected it."""
        for name in {target.profile.name for target in targets}:
            old = self._profiles[name]
            new = Profile.of(old.model, find_provider(old.model.provider), old.listed)
            if new.provider != old.provider:
                self._profiles[name] = new
                self._levels.pop(name, None)
        return [self.levels(target.profile.name, target.options["system"]).targets[target.effort] for target in targets]

    def _resolve(self, profile: Profile) -> Levels:
        notes: list[str] = []
        with notices_to(notes.append):
            targets = targets_of(profile, self._efforts, self._options)
        runnable = {target.effort: target for target in targets if not target.unsupported}
        if not runnable:
            notes += [target.unsupported or "" for target in targets[:1]]
        elif self._options["budgets"]:
            notes += dict.fromkeys(target.unsupported for target in targets if target.budget and target.unsupported)
        elif profile.efforts == ("auto",) and not any("no effort control" in note for note in notes):
            why = "it sets its own depth" if profile.reasons else "it does not reason before it answers"
            notes.append(f"{profile.name} has no effort control: {why}. It runs as 'auto'.")
        if isinstance(provider := profile.provider, BuiltIn) and provider.lacks_key:
            notes.append(f"Set {provider.key_variable}. Each press of Run reads it.")
        return Levels(runnable, notes)

    def _within_reach(self) -> list[Profile]:
        with ThreadPoolExecutor() as threads:
            hosted = [profile for listed in threads.map(self._listed, providers_with_keys()) for profile in listed]
        return hosted + look_up([Model(name, "local") for name in RECIPES])

    def _listed(self, name: str) -> list[Profile]:
        provider = find_provider(name)
        with notices_to(self.notes.append):
            listing = listing_of(provider).models
        listing = listing or {model_id: {} for model_id in bundled_ids(name)}
        profiles = [Profile.of(Model(model_id, name), provider, facts) for model_id, facts in listing.items()]
        offered = [profile for profile in profiles if not profile.is_retired]
        return sorted(offered, key=lambda profile: (len(profile.efforts or ()) < 2, profile.name))
