"""A model as the user names it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

from reasonlab.catalog.bundled import BUILT_IN, bundled_ids, provider_facts
from reasonlab.catalog.provider import Provider, find_provider
from reasonlab.catalog.secrets import note_fields, without_secrets
from reasonlab.errors import InputError, did_you_mean
from reasonlab.runs.effort import parse_effort, parse_efforts
from reasonlab.runs.price import Price


@dataclass(frozen=True, repr=False)
class Model:
    """A model with facts of your own, such as its price. Use it wherever a `"provider/id"` name is accepted.

    What you give here overrides the provider's listing and reasonlab's catalogue.

    Args:
        id: The provider's name for the model. On Azure, this is the deployment's name.
        provider: The name of a built-in provider, or a `Provider`.
        efforts: The model's levels, such as `["low", "high"]`. For servers that take thinking budgets, it may be a
            dict of tokens by level.
        price: A `Price`, to use instead of the list price.
        extra_body: More fields for the body of each request to this model.
        serves: The model behind a deployment, whose levels and list price it then has. On Azure this is an id such as
            `"gpt-5.2"`, and on a gateway it is a name such as `"openai/gpt-5.2"`.

    Example:
        >>> rl.Model("smollm3-3b", "local", efforts={"off": 0, "low": 128, "high": 1024}).name
        'local/smollm3-3b'
        >>> rl.Model("support-prod", "azure", serves="gpt-5.2", price=rl.Price(1.50, 12.00)).name
        'azure/support-prod'
    """

    id: str
    provider: str | Provider
    _: KW_ONLY
    efforts: Sequence[str] | Mapping[str, int] | None = field(default=None, hash=False)
    price: Price | None = None
    extra_body: Mapping[str, Any] | None = field(default=None, hash=False)
    serves: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id.strip():
            raise InputError(f"A model's id is text such as 'gpt-5.2', not {self.id!r}.")
        if not isinstance(self.price, Price | None):
            raise InputError(f"price must be Price(input, output), in USD per million tokens, not {self.price!r}.")
        note_fields(self.extra_body)
        find_provider(self.provider)
        declared_facts(self)
        served_model(self)

    def __repr__(self) -> str:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values["extra_body"] = without_secrets(self.extra_body)
        given = ", ".join(f"{name}={value!r}" for name, value in values.items() if value is not None)
        return f"Model({given})"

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
        known = _bundled_names()
        hint = did_you_mean(str(model), [name for name in known if name.endswith(f"/{model}")] or known)
        raise InputError(f"A model is 'provider/id' or a Model, not {model!r}.{hint}")
    return Model(model_id, provider)


def served_model(model: Model) -> tuple[str, str] | None:
    """The provider and id under which the catalogue knows what `serves` names."""
    if model.serves is None:
        return None
    if not isinstance(model.serves, str) or not model.serves.strip():
        raise InputError(f"serves must name a model, such as 'openai/gpt-5.2', not {model.serves!r}.")
    serves, provider = model.serves.strip(), model.name.partition("/")[0]
    maker, _, model_id = serves.partition("/")
    if model_id and maker in BUILT_IN and serves not in bundled_ids(provider):
        is_resold = provider_facts(provider).get("same_as") == maker
        return (provider, model_id) if is_resold else (maker, model_id)
    if bundled_ids(provider):
        return provider, serves
    known = [name for name in _bundled_names() if name.endswith(f"/{serves}")]
    raise InputError(f"serves must be 'provider/id' on {provider}, not {serves!r}.{did_you_mean(serves, known)}")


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


def _bundled_names() -> list[str]:
    """Less the deployments, whose names are the user's to choose."""
    providers = [name for name in BUILT_IN if not provider_facts(name).get("has_deployments")]
    return [f"{name}/{each}" for name in providers for each in bundled_ids(name)]
