"""The verdict, as HTML."""

from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.widgets.parts.frame import tag


def findings_html(findings: list[str], *, warning: bool) -> str:
    headline, *rest = findings
    tone = "rl-warn" if warning else "rl-live"
    return f'<div class="{tone}"><p class="rl-verdict">{tag("b", headline)}</p>{tag("p", " ".join(rest))}</div>'


def caveats_html(verdict: Verdict) -> str:
    if not verdict.advice:
        return ""
    caveats = verdict.advice.sentences()[len(verdict.findings()) :]
    return tag("p", " ".join(caveats)) if caveats else ""
