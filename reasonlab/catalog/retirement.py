"""When a model is shut down, by the provider's listing or by retirements.toml."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from reasonlab.catalog.bundled import Facts, base_id, read_bundled

WARNING_PERIOD = timedelta(days=90)


def today() -> date:
    return datetime.now(UTC).date()


@dataclass(frozen=True)
class Retirement:
    on: date
    successor: str | None = None
    is_redirected: bool = False  # from then on, the successor answers its calls
    is_confirmed: bool = False  # a date that is only reported must not stop a call that might work

    @property
    def is_past(self) -> bool:
        return self.on <= today()

    @property
    def answered_by(self) -> str | None:
        return self.successor if self.is_redirected and self.is_past else None

    @property
    def stops_calls(self) -> bool:
        return self.is_past and self.is_confirmed and not self.is_redirected

    def notice(self, name: str) -> str | None:
        """What a user of this model must know. None while the date is far off."""
        if self.on - today() > WARNING_PERIOD:
            return None
        successor = f"{name.partition('/')[0]}/{self.successor}"
        advice = f" Its successor is {successor}." if self.successor else ""
        if self.answered_by:
            return f"Since {self.on}, calls to {name} are answered by {successor}, so new runs measure that model."
        if self.stops_calls:
            return f"{name} was shut down on {self.on}, so only its stored runs can be used.{advice}"
        if self.is_past:
            return f"{name} is reported to have been shut down on {self.on}, so its calls may fail.{advice}"
        return f"{name} is due to be shut down on {self.on}.{advice}"


_BUNDLED = {
    (provider, model_id): Retirement(**{key: value for key, value in entry.items() if key != "ids"})
    for provider, entries in read_bundled("retirements.toml").items()
    for entry in entries
    for model_id in entry["ids"]
}


def bundled_retirement(provider: str, model_id: str) -> Retirement | None:
    return _BUNDLED.get((provider, model_id)) or _BUNDLED.get((provider, base_id(model_id)))


def find_retirement(provider: str, model_id: str, listed: Facts, *, at_own_address: bool) -> Retirement | None:
    """The listing has the last word. A gateway at another address may still serve a model that its maker does not."""
    bundled = bundled_retirement(provider, model_id)
    if bundled and bundled.is_redirected:
        return bundled
    if "shutdown_date" in listed:
        return Retirement(listed["shutdown_date"], bundled.successor if bundled else None, is_confirmed=True)
    if bundled is None or (bundled.is_past and listed.get("is_listed")):
        return None
    is_missing = listed.get("is_listed") is False
    return replace(bundled, is_confirmed=is_missing or (bundled.is_confirmed and at_own_address))
