"""Units of measure. Babel knows their names in other languages, and pint their sizes. Both load on first use."""

import re
import threading
from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache
from math import pi
from typing import Any, NamedTuple

from reasonlab.answers.language import LETTER, UNSPACED, locales


class Unit(NamedTuple):
    dimension: str
    size: Fraction = Fraction(1)
    zero: Fraction = Fraction(0)  # of a scale of temperature


PERCENT = Unit("percent", Fraction(1, 100))
_DEGREES = Unit("degrees")  # of angle or of temperature

_NOT_PHYSICAL = {
    r"%|per ?cent|pct|prozent|pour ?cent|por ciento|процент\w*|퍼센트|パーセント": PERCENT,
    r"basis points?": Unit("percent", Fraction(1, 10_000)),
    r"°|degrees?|grad|degrés?|grados?|градус\w*|度|도": _DEGREES,
    r"\$|usd|(?:us )?dollars?|dólar(?:es)?|доллар\w*|美元|ドル|달러": Unit("USD"),
    r"¢|cents?": Unit("USD", Fraction(1, 100)),
    r"€|eur|euros?|евро|欧元|ユーロ": Unit("EUR"),
    r"£|gbp|pounds? sterling": Unit("GBP"),
    r"¥|jpy|yen|円|cny|rmb|yuan|元": Unit("¥"),
    r"₹|inr|rupees?": Unit("INR"),
    r"₩|krw|원": Unit("KRW"),
    r"₽|rub|ro?ubles?|руб\w*": Unit("RUB"),
    r"chf|francs?|franken": Unit("CHF"),
}
_MEASURED = ("length", "mass", "duration", "area", "volume", "speed", "temperature", "energy", "power", "electric")
# Words that follow a number for other reasons, though some unit has that name.
_WORDS = {"a", "am", "an", "are", "as", "at", "da", "de", "du", "em", "en", "na", "on", "pm", "to", "u", "um", "us"}
_WORDS |= {"st", "nd", "rd", "th", "pi", "e"}
_SYMBOLS = {"°celsius": "°C", "°fahrenheit": "°F"}
_SYMBOLS |= {"kilo": "kg", "kilos": "kg", "公斤": "kg", "千米": "km", "kmph": "kph"}
_NAMESAKES = (("£", "pounds"), ("C", "°C"), ("F", "°F"))
_NAME = rf"(?:°? ?{LETTER}|[{UNSPACED}])+"
_FACTOR = re.compile(
    rf"(?P<sign> ?/ ?| per | ?(?:[·×⋅]|cdot) ?| |)(?P<shape>square |sq\.? |cubic )?(?P<name>{_NAME})"
    r"(?:\^(?P<power>-?\d)|(?P<squared> squared))?"
)
_UNWRITTEN_PRODUCT = re.compile(r" (?=\w+\^-)|(?<=^N)(?=m$)")  # "m s^-1" or "Nm"
_ENDS = re.compile(rf"[{UNSPACED}%°$€£¥¢₹₩₽]|{LETTER}++(?:\^-?\d)?")
_lock = threading.Lock()


def converted(amount: Fraction, unit: Unit | None, wanted: Unit | None) -> Fraction | None:
    """The amount in the wanted unit, which is assumed if it has none. None if it measures something else."""
    if unit is None or wanted is None or unit == wanted:
        return amount
    if unit.dimension == wanted.dimension:
        return (amount * unit.size + unit.zero - wanted.zero) / wanted.size
    pair = {unit, wanted}
    if pair == {_DEGREES, unit_named("rad")}:
        return amount * Fraction(pi / 180) ** (1 if unit == _DEGREES else -1)
    is_temperature = _DEGREES in pair and any("temperature" in each.dimension for each in pair)
    return amount if is_temperature or any(pair == set(map(unit_named, names)) for names in _NAMESAKES) else None


def unit_at(text: str, start: int) -> tuple[Unit, int] | None:
    """The unit that follows a number, and where it ends."""
    following = re.split(r"[\n,;(=]|(?<![\^-])\d|\bin (?=\w)", text[start : start + 40])[0]
    for end in [found.end() for found in _ENDS.finditer(following)][5::-1]:
        if unit := unit_named(following[:end].lstrip(" -")):
            return unit, start + end
    return None


@lru_cache(maxsize=4096)
def unit_named(name: str) -> Unit | None:
    """The unit that has this name or symbol.

    >>> unit_named("km/h") == unit_named("kilometres per hour") != unit_named("m/s")
    True
    """
    for names, unit in _NOT_PHYSICAL.items():
        if re.fullmatch(names, name, re.IGNORECASE):
            return unit
    with _lock:  # two threads would each make a registry, and the units of two registries do not mix
        return _physical(_UNWRITTEN_PRODUCT.sub("·", name))


def _physical(name: str) -> Unit | None:
    physical = _single(name) or _compound(name)
    if physical is None:
        return None
    with suppress(TypeError, ArithmeticError, ValueError):  # pint cannot multiply every unit
        zero, one = (_registry().Quantity(amount, physical).to_base_units() for amount in (0.0, 1.0))
        size = one.magnitude - zero.magnitude
        return Unit(
            str(sorted(one.dimensionality.items())), Fraction(f"{size:.12g}"), Fraction(f"{zero.magnitude:.12g}")
        )
    return None


def _compound(name: str) -> Any:
    """Built a factor at a time, since pint would evaluate an expression."""
    product, position = _registry().dimensionless, 0
    while position < len(name):
        factor = _FACTOR.match(name, position)
        unit = _single(factor["name"]) if factor else None
        if factor is None or unit is None or (factor["sign"] == " " and len(factor["name"]) > 3):
            return None
        power = int(factor["power"] or 1) * (2 if factor["squared"] else 1)
        if factor["shape"]:
            power *= 3 if factor["shape"] == "cubic " else 2
        product *= unit ** (-power if factor["sign"].strip() in ("/", "per") else power)
        position = factor.end()
    return product if name else None


@lru_cache(maxsize=4096)
def _single(name: str) -> Any:
    name = re.sub(r"^(?:° ?|degrees? |grad )(?=\w)", "°", name, flags=re.IGNORECASE)
    name = _SYMBOLS.get(name.lower(), name)
    if name in _WORDS:
        return None
    # pint takes any symbol with an "s" for a plural, which would make hectares of "has".
    is_plural_symbol = re.fullmatch(r"[a-z]{2}s", name) and name not in ("hrs", "lbs", "kgs", "kms", "yrs")
    if re.fullmatch(r"°?[^\W\d_]+", name) and not is_plural_symbol and _registry().parse_unit_name(name):
        return _registry().Unit(_registry().get_name(name))
    translated = _translations().get(name.casefold())
    return _registry().Unit(translated) if translated else None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def _translations() -> dict[str, str]:
    """pint's name for each name of a unit in Unicode's locale data."""
    names: dict[str, str] = {}
    for locale in locales():
        for key, lengths in locale._data["unit_patterns"].items():
            measure, _, unit = key.partition("-")
            unit = re.sub(r"^(square|cubic)-", r"\1 ", unit).replace("-per-", " per ").replace("-", "_")
            if measure in _MEASURED and all(map(_is_known, re.findall(r"\w+", unit))):
                for pattern in (*lengths.get("long", {}).values(), *lengths.get("short", {}).values()):
                    if isinstance(pattern, str) and pattern.startswith("{0}"):
                        names.setdefault(" ".join(pattern[3:].split()).rstrip(".").casefold(), unit)
    return names


@cache
def _is_known(word: str) -> bool:
    return word in ("square", "cubic", "per") or bool(_registry().parse_unit_name(word))
