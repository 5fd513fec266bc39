"""A model as the user names it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from reasonlab.catalog.bundled import BUILT_IN, bundled_ids
from reasonlab.catalog.provider import Provider, find_provider
from reasonlab.errors import InputError, did_you_mean
from reasonlab.runs.effort import parse_effort, parse_efforts
from reasonlab.runs.price import Price


@dataclass(frozen=True)
class Model:
    """A model at a provider. What is given here wins over the live listing and the bundled catalogue.

    `efforts` is a list of levels, or thinking budgets by level for servers that take them:

    >>> Model("smollm3-3b", "local", efforts={"off": 0, "low": 128, "high": 1024}).name
    'local/smollm3-3b'
    """

    id: str
    provider: str | Provider
    _: KW_ONLY
    efforts: Sequence[str] | Mapping[str, int] | None = field(default=None, hash=False)
    price: Price | None = None
    extra_body: Mapping[str, Any] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id.strip():
            raise InputError(f"A model's id is text such as 'gpt-5.2', not {self.id!r}.")
        if not isinstance(self.price, Price | None):
            raise InputError(f"price must be Price(input, output), in USD per million tokens, not {self.price!r}.")
        find_provider(self.provider)
        declared_facts(self)

    @property
    def name(self) -> str:
        """`provider/id`, as in the `model` column."""
        provider = self.provider.name if isinstance(self.provider, Provider) else self.provider.strip().lower()
        return f"{provider}/{self.id}"


def as_model(model: str | Model) -> Model:
    if isinstance(model, Model):
        return model
    provider, _, model_id = model.strip().partition("/") if isinstance(model, str) else ("", "", "")
    if not model_id:
        known = [f"{name}/{each}" for name in BUILT_IN for each in bundled_ids(name)]
        hint = did_you_mean(str(model), [name for name in known if name.endswith(f"/{model}")] or known)
        raise InputError(f"A model is 'provider/id' or a Model, not {model!r}.{hint}")
    return Model(model_id, provider)


def declared_facts(model: Model) -> dict[str, Any]:
    """The model's `efforts`, checked, in the catalogue's terms."""
    if model.efforts is None:
        return {}
    levels = parse_efforts([model.efforts] if isinstance(model.efforts, str) else model.efforts)
    if not levels:
        raise InputError(f"The efforts of {model.id!r} are empty. For no effort control, pass efforts=['auto'].")
    if not isinstance(model.efforts, Mapping):
        return {"efforts": levels}
    budgets = {parse_effort(level): budget for level, budget in model.efforts.items()}
    if budgets.pop("off", 0) or "auto" in budgets:
        raise InputError("Among thinking budgets, 'off' takes 0 and 'auto' has no place.")
    for level, budget in budgets.items():
        if type(budget) is not int or budget < 1:
            raise InputError(f"The thinking budget of {level!r} must be a whole number above 0, not {budget!r}.")
    return {"efforts": levels, "budgets": budgets}
