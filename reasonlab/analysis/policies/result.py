"""The answer of `policy`, and how it is shown and exported."""

import html
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reasonlab.analysis.policies.workloads import as_sent, group_name, plain_name
from reasonlab.display.wording import Prose, dollars, listing, percent, plural, shorten
from reasonlab.redaction import printable
from reasonlab.runs.effort import UNKNOWN_EFFORT, level_of
from reasonlab.runs.setting import LOGGED_MIXTURE, Setting
from reasonlab.runs.table import plain_rows

MOST_SHOWN = 20
# A choice that is less likely than this to be the best is named as one that more tasks could change.
LIKELY = 0.7
_TOTALS = ("calls", "bill", "errors_cost", "total_cost", "held_out_saving", "bill_saving", "saving")


@dataclass(frozen=True, repr=False, eq=False)
class Policy(Prose):
    """The answer of `policy`: a setting for each group, and what they cost together.

    It prints as a few sentences and a table. Dollars are for all of `calls`, and intervals are 95% ones.
    `to_json()` gives the settings and the totals as JSON, and `to_json(path)` also writes them to a file.

    Attributes:
        by: The column that names the groups.
        settings: Each group's setting, as `(model, effort, variant)`. A route that was logged at several settings has
            a further entry for each lesser one, such as "tags (openai/gpt-5.4-mini at low)".
        table: A row for each entry of `settings`, with its `tasks`, `calls`, `error_cost`, `score`, `bill`,
            `errors_cost`, `total_cost`, `chance_best` and `expected_loss`. The last two are NaN if none of the group's
            other settings could be ranked. With a baseline, it also has `baseline`, `score_change`, `bill_saving` and
            `saving`.
        calls: The calls of all the groups.
        bill: What the provider would charge for them.
        errors_cost: What their wrong answers would cost.
        total_cost: The sum of those two.
        best_single: The one setting with the lowest total cost, or None if no setting ran in every group.
        held_out_saving: What choosing by group saves over the best single setting, on tasks that neither choice saw.
            It is negative if choosing by group does worse, and NaN if there is no `best_single`.
        held_out_saving_low: The lower end of its interval.
        held_out_saving_high: The upper end.
        bill_saving: How much lower the bill is than the baseline's. This and the next four are NaN with no baseline.
        saving: How much lower the total cost is than the baseline's.
        saving_low: The lower end of its interval.
        saving_high: The upper end.
        held_out_baseline_saving: That saving on tasks that the choice did not see.
        alerts: Sentences on failed runs, skipped calls, unsure scores and settings that could not be ranked.

    Example:
        plan = rl.policy(rl.example("pricing-reversal"), by="dataset", error_cost=0.2, calls=100_000)
        print(plan.settings["aime"], plan.held_out_saving)
        plan.to_json("policy.json")
    """

    by: str
    settings: dict[Any, Setting]
    table: pd.DataFrame
    calls: float
    bill: float
    errors_cost: float
    total_cost: float
    best_single: Setting | None
    held_out_saving: float
    held_out_saving_low: float
    held_out_saving_high: float
    bill_saving: float
    saving: float
    saving_low: float
    saving_high: float
    held_out_baseline_saving: float
    alerts: tuple[str, ...]
    _own_period: str | None  # such as "a month", if the calls are the table's own volume
    _is_provisional: bool

    def to_json(self, path: str | Path | None = None) -> str:
        """The settings and the totals, with null for what is unknown. Given a path, it also writes them there."""
        settings = {str(name): _exported(setting) for name, setting in self.settings.items()}
        rows = [dict(zip(self.table.columns, row, strict=True)) for row in plain_rows(self.table)]
        rows = [row | {"baseline": _exported(row["baseline"])} if row.get("baseline") else row for row in rows]
        totals = {name: None if math.isnan(getattr(self, name)) else getattr(self, name) for name in _TOTALS}
        exported = {"by": self.by, "settings": settings, **totals, "table": rows, "alerts": list(self.alerts)}
        text = json.dumps(exported, indent=2, default=str)
        if path is not None:
            Path(path).expanduser().write_text(text + "\n", encoding="utf-8")
        return text

    def sentences(self) -> list[str]:
        """The answer first. `cells` has the table that goes with them."""
        said = [self._headline(), *self.alerts]
        if not math.isnan(self.saving):
            said += [self._against_baseline(), f"The total is then {self._total()}."]
        said += [self._against_single(), self._risk()]
        if len(self.table) > MOST_SHOWN:
            said.append(f"Of {len(self.table):,} groups, the {MOST_SHOWN} that cost most are shown. `table` has all.")
        return [each for each in said if each]

    def cells(self) -> list[list[str]]:
        """The table in words, with its headings first."""
        table = self.table.reset_index(drop=True)
        groups = [shorten(group_name(name)) for name in self.settings]
        columns = {self.by: groups, "use": [plain_name(each) for each in self.settings.values()]}
        if not math.isnan(self.saving):
            columns["today"] = list(map(_beside, table["baseline"], self.settings.values()))
        columns["tasks"] = [f"{each:,}" for each in table["tasks"]]
        if self._is_one_call:
            columns["share of calls"] = list(map(percent, table["calls"]))
        else:
            columns["calls"] = [f"{each:,.0f}" for each in table["calls"]]
        columns |= {"score": list(map(percent, table["score"])), "bill": list(map(dollars, table["bill"]))}
        columns["errors"] = list(map(dollars, table["errors_cost"]))
        if not math.isnan(self.saving):
            columns["saving"] = list(map(_signed, table["saving"]))
        columns["chance best"] = [_chance(each) for each in table["chance_best"]]
        shown = sorted(table["total_cost"].nlargest(MOST_SHOWN).index)
        return [list(columns), *([cells[row] for cells in columns.values()] for row in shown)]

    def __repr__(self) -> str:
        (answer, *rest), rows = self.sentences(), self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = ["<" if place < self.text_columns() else ">" for place in range(len(widths))]
        lines = ["  ".join(map("{:{}{}}".format, row, sides, widths)) for row in rows]
        return printable("\n".join([answer, *self.alerts, "", *lines, "", *rest[len(self.alerts) :]]))

    def _repr_html_(self) -> str:
        answer, *rest = map(html.escape, self.sentences())
        rows = []
        for number, cells in enumerate(self.cells()):
            tag = "td" if number else "th"
            sides = ["left" if place < self.text_columns() else "right" for place in range(len(cells))]
            own = (
                f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            rows.append(f"<tr>{''.join(own)}</tr>")
        parts = [f"<p>{each}</p>" for each in (f"<strong>{answer}</strong>", *rest)]
        table = f'<table style="margin-left: 0"><thead>{rows[0]}</thead><tbody>{"".join(rows[1:])}</tbody></table>'
        parts.insert(1 + len(self.alerts), table)
        # The classes keep Jupyter from reading the text between two dollar amounts as maths.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def text_columns(self) -> int:
        """How many of the first columns of `cells` hold words, and not figures."""
        return 2 if math.isnan(self.saving) else 3

    @property
    def _is_one_call(self) -> bool:
        return math.isclose(self.calls, 1) and not self._own_period

    @property
    def _period(self) -> str:
        if self._own_period:
            return self._own_period
        return "a call" if self._is_one_call else f"for {plural(round(self.calls), 'call')}"

    @property
    def _moves(self) -> list[str]:
        changes = zip(self.settings.items(), self.table["baseline"], strict=True)
        return [f"{group_name(name)} to {_beside(new, old)}" for (name, new), old in changes if new != old]

    def _total(self) -> str:
        parts = f"{dollars(self.bill)} is the bill and {dollars(self.errors_cost)} errors"
        return f"{dollars(self.total_cost)} {self._period}, of which {parts}"

    def _headline(self) -> str:
        so_far = "Provisionally, " if self._is_provisional else ""
        names = list(dict.fromkeys(map(plain_name, self.settings.values())))
        if math.isnan(self.saving):
            what = f"{names[0]} for every {self.by}" if len(names) == 1 else f"{len(names)} settings, by {self.by}"
            said = f"{so_far}use {what}: {self._total()}."
        elif not self._moves:
            said = f"{so_far}keep every {self.by} as it is: no other setting was shown to be a better buy."
        else:
            bill = f"{'falls' if self.bill_saving >= 0 else 'rises'} by {dollars(abs(self.bill_saving))}"
            change = f"from {dollars(self.bill + self.bill_saving)} to {dollars(self.bill)}"
            all_alike = len(names) == 1 and len(self._moves) == len(self.table) > 1
            moves = f"every {self.by} to {names[0]}" if all_alike else listing(self._moves)
            said = f"{so_far}move {moves}. The bill {bill} {self._period}, {change}."
            if self.saving_low < 0:
                said += f" These tasks cannot rule out a net loss, of up to {dollars(-self.saving_low)}."
        return said[0].upper() + said[1:]

    def _against_baseline(self) -> str:
        if not self._moves:
            return ""
        interval = f"95%: {_signed(self.saving_low)} to {_signed(self.saving_high)}"
        said = f"With errors counted, the saving is {_signed(self.saving)} {self._period} ({interval})."
        if math.isnan(self.held_out_baseline_saving):
            return said
        return f"{said} On tasks held out from the choice, it is {_signed(self.held_out_baseline_saving)}."

    def _against_single(self) -> str:
        if len(self.table) == 1:
            return ""
        if self.best_single is None:
            return f"No setting ran for every {self.by}, so there is no single one to compare with."
        if math.isnan(self.held_out_saving):
            return "There are too few tasks to hold any out."
        single = f"the best single setting, {plain_name(self.best_single)}"
        if self.held_out_saving == self.held_out_saving_high == 0:
            return f"On held-out tasks, choosing by {self.by} saves nothing over {single}."
        size = f"{dollars(abs(self.held_out_saving))} {self._period}"
        ends = f"{_signed(self.held_out_saving_low)} to {_signed(self.held_out_saving_high)}"
        if self.held_out_saving < 0 and len(set(map(as_sent, self.settings.values()))) == 1:
            return f"One setting is enough: on held-out tasks, choosing by {self.by} loses {size} against {single}."
        if self.held_out_saving < 0:
            said = f"On held-out tasks, choosing by {self.by} loses {size} (95%, as a saving: {ends}) against {single}."
            return f"{said} Using that for every {self.by} may be the better buy."
        said = f"On held-out tasks, choosing by {self.by} saves {size} (95%: {ends}) over {single}."
        return said if self.held_out_saving_low > 0 else f"{said} That may be luck."

    def _risk(self) -> str:
        table = self.table.assign(name=list(map(group_name, self.settings)))
        unsure = table[(table["chance_best"] < LIKELY) & (table["expected_loss"] > 0)]
        if unsure.empty:
            return ""
        names = listing(list(unsure.sort_values("expected_loss", ascending=False)["name"]))
        loss = f"{dollars(table['expected_loss'].sum())} {self._period}"
        return f"More tasks could change the choice for {names}. Choosing now is expected to lose {loss} in all."


def _beside(setting: Setting, other: Setting) -> str:
    """The level alone, where the model is the other's."""
    one, another = as_sent(setting), as_sent(other)
    if (one.model, one.variant) != (another.model, another.variant):
        return plain_name(setting)
    return setting.level if setting.variant == LOGGED_MIXTURE else setting.effort


def _signed(usd: float) -> str:
    usd = round(usd, 12)  # the difference of two equal sums may be off by a rounding error
    return f"-{dollars(-usd)}" if usd < 0 else dollars(abs(usd))


def _chance(chance: float) -> str:
    if math.isnan(chance):
        return "unknown"
    return "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _exported(setting: Setting) -> dict[str, Any]:
    effort = None if setting.effort == UNKNOWN_EFFORT else level_of(setting.effort)
    details = {"server": setting.server, "thinking_budget": setting.thinking_budget}
    known = {name: value for name, value in details.items() if value is not None}
    return {"model": setting.model, "effort": effort, "variant": setting.variant, **known}
