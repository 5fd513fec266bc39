"""Numbers as a spreadsheet shows them: with a unit, in groups of digits, and with either decimal mark."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

from reasonlab.errors import InputError
from reasonlab.runs.table import COUNT, OPTIONAL, TYPES
from reasonlab.storage.sheets import Column

Readings = dict[str, float]  # a cell's value under each decimal mark with which it makes sense

_SPELLINGS = {
    mark: re.compile(
        # Digits come in threes, or in India in twos before the last three.
        rf"[-+]?(?P<whole>\d*|[1-9]\d{{0,2}}(?:(?:[{group}\s'’]\d{{3}})+|(?:,\d\d)+,\d{{3}}(?![,\d])))"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d{{1,3}})?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_DOLLARS = re.compile(r"\A(US ?\$|\$|USD)|(US ?\$|\$ ?US|\$|USD)\Z")
_OTHER_MONEY = re.compile(r"\b([A-Z]{3}|kr|zł|Kč|Ft|Fr)\b|[元円]")
_SECONDS = re.compile(r"s(ec(ond)?s?)?\Z")
# A spreadsheet writes these in its user's language.
_TRUTHS = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), 1.0)
_TRUTHS |= dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), 0.0)


def read_numbers(columns: list[Column], delimiter: str | None) -> dict[str, list[Any]]:
    """Each column's numbers. Where `1.234` could be two, the rest of its column decides, and then the other columns."""
    readings: dict[str, dict[Any, Readings]] = {}
    for column in columns:
        found = {cell: _readings(column.name, cell) for cell in column.distinct()}
        unreadable = [cell for cell, each in found.items() if not each]
        if not unreadable:
            readings[column.name] = found
        elif column.name not in (*OPTIONAL, "thinking_budget"):  # those may be the user's own
            raise _not_a_number(column, unreadable[0])
    marks = {name: _marks_shown(name, found) for name, found in readings.items()}
    in_file = set[str]().union(*marks.values())
    numbers = {}
    for column in (column for column in columns if column.name in readings):
        shown = marks[column.name] or in_file
        values = {cell: _settled(column, cell, each, shown, delimiter) for cell, each in readings[column.name].items()}
        numbers[column.name] = [values.get(cell) for cell in column.cells]
    return numbers


def readings_of(text: str) -> Readings:
    """What bare digits and marks can mean."""
    readings = {}
    for mark, spelling in _SPELLINGS.items():
        found = spelling.fullmatch(text)
        if found and (found["whole"] or found["fraction"]):
            whole = re.sub(r"\D", "", found["whole"])
            size = float(f"{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
            readings[mark] = -size if text.startswith("-") else size
    return readings


def _readings(name: str, cell: Any) -> Readings:
    if isinstance(cell, int | float) or cell in ("inf", "-inf"):
        readings = dict.fromkeys(".,", float(cell))
    elif name == "score":
        readings = _score_readings(str(cell))
    elif _is_money(name):
        amount = _DOLLARS.sub("", str(cell), count=1).strip()
        is_accountants_zero = amount == "-" and cell != "-"
        readings = readings_of("0" if is_accountants_zero else amount)
    elif name.endswith("_s"):
        readings = readings_of(_SECONDS.sub("", str(cell)).strip())
    else:
        readings = readings_of(str(cell))
    if TYPES[name] == COUNT:
        return {mark: value for mark, value in readings.items() if value.is_integer()}
    return readings


def _score_readings(text: str) -> Readings:
    if text.lower() in _TRUTHS:
        return dict.fromkeys(".,", _TRUTHS[text.lower()])
    readings = readings_of(text.removesuffix("%").strip())
    if text.endswith("%"):
        readings = {mark: float(Decimal(str(value)) / 100) for mark, value in readings.items()}
    return {mark: value for mark, value in readings.items() if value <= 1} or readings


def _is_money(name: str) -> bool:
    return name.endswith(("_usd", "_price"))


def _marks_shown(name: str, readings: dict[Any, Readings]) -> set[str]:
    """The decimal marks that some cell of a column cannot do without."""
    marks = {mark for each in readings.values() if len(each) == 1 for mark in each}
    if not marks and TYPES[name] == COUNT and any(str(cell).isdigit() for cell in readings):
        # A format that showed 12 as 12.000 would not have left 340 as it is.
        marks = {max(each, key=each.__getitem__) for each in readings.values() if len(set(each.values())) > 1}
    return marks


def _settled(column: Column, cell: Any, readings: Readings, marks: set[str], delimiter: str | None) -> float:
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    is_count, has_comma = TYPES[column.name] == COUNT, "," in cell
    if delimiter == ";" and has_comma and not is_count and marks:
        marks = marks | {","}  # semicolons are the sign of a region with decimal commas, whatever else was typed
    if len(marks) == 1:
        return readings[next(iter(marks))]
    # With nothing against it, a count of 12,000 and a time of 1.234 are what they are in English.
    if not marks and delimiter != ";" and is_count == has_comma:
        return readings["."]
    small, large = sorted(readings.values())
    raise InputError(
        f"{column.place_of(cell)}, which could be {small:g} or {large:g}, and the other numbers do not show which. "
        "Format the column with no thousands separator and not three decimals, or save the file as .xlsx."
    )


def _not_a_number(column: Column, cell: Any) -> InputError:
    text = _DOLLARS.sub("", str(cell), count=1)
    has_currency = _OTHER_MONEY.search(text) or any(unicodedata.category(each) == "Sc" for each in text)
    if _is_money(column.name) and has_currency:
        return InputError(f"{column.place_of(cell)}, which is not in US dollars. Convert the column to dollars.")
    kind = "a whole number" if TYPES[column.name] == COUNT else "a number"
    return InputError(f"{column.place_of(cell)}, which is not {kind}. Mend it, or leave the cell empty.")
