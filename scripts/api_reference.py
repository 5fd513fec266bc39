"""Write docs/api.md from the docstrings of the public names.

python scripts/api_reference.py
"""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import reasonlab as rl
from reasonlab.collect.options import DECLARED
from reasonlab.display.wording import Prose
from reasonlab.preference.result import Preference
from reasonlab.report import section

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
OPENING = """\
# API reference

This page is generated from the docstrings by `python scripts/api_reference.py`. In Jupyter, Shift-Tab shows the same
text. The examples assume `import reasonlab as rl`. Those that name a hosted model need its key, and `tasks.csv` is
[a task file](tasks.md) of your own.
"""
# A name that is not placed here goes under "Other".
CHAPTERS = {
    "Running": "sweep asweep plan estimate tune read_tasks",
    "Models": "list_models Model Provider Price",
    "Grading": r"grade prefer graders\..*",
    "Deciding": "recommend break_even bill policy check project reprice",
    "Production traffic": "read_traffic replay replay_control review",
    "Analysis": "summarize compare audit frontier sufficient_effort scaling agreement describe_reasoning steps",
    "Inside a trace": "probe overthinking budget_curve",
    "Plots": r"plot\..*",
    "Widgets": "Playground Explorer Reviewer TraceViewer",
    "Files": r"load save example examples write_report report\.section",
    "Results": "Recommendation Policy Check Race Estimate Preference",
    "Errors": "ReasonlabError InputError Notice",
    "Other": ".*",
}
WIDTH = 120


def public_names() -> dict[str, Any]:
    """Every public function and class, by the name that follows `rl.`, and the one result type that is not exported."""
    names = {"report.section": section, "Preference": Preference}
    for name in rl.__all__:
        if inspect.ismodule(found := getattr(rl, name)):
            names |= {f"{name}.{inner}": getattr(found, inner) for inner in found.__all__}
        else:
            names[name] = found
    return names


def sections_of(documented: Any) -> dict[str, str]:
    """The parts of a Google-style docstring by heading. The opening text has the heading ""."""
    opening, *rest = re.split(r"^(\w+):\n", inspect.cleandoc(documented.__doc__ or ""), flags=re.MULTILINE)
    bodies = (textwrap.dedent(body).strip() for body in rest[1::2])
    return {"": opening.strip(), **dict(zip(rest[::2], bodies, strict=True))}


def entries_in(text: str) -> dict[str, str]:
    """The meaning of each name in an `Args` or `Attributes` section."""
    entries = re.findall(r"^\**(\w+): (.*(?:\n +.*)*)", text, re.MULTILINE)
    return {name: " ".join(meaning.split()) for name, meaning in entries}


def parameters_of(documented: Any) -> list[inspect.Parameter] | None:
    """None for errors and results, which users do not construct."""
    if inspect.isclass(documented) and issubclass(documented, BaseException | Prose):
        return None
    return list(inspect.signature(documented).parameters.values())


def signature(name: str, parameters: list[inspect.Parameter]) -> str:
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    call = f"reasonlab.{name}{bare}" if name.startswith("report.") else f"rl.{name}{bare}"
    return "```\n" + textwrap.fill(call, WIDTH, subsequent_indent="    ") + "\n```"


def table(heading: str, entries: dict[str, str]) -> str:
    rows = (f"| `{name}` | {meaning.replace('|', '&#124;')} |" for name, meaning in entries.items())
    return "\n".join([f"| {heading} | Meaning |", "|-|-|", *rows])


def describe(name: str, documented: Any) -> list[str]:
    """The paragraphs about one name. The options that it shares with `sweep` are listed only there."""
    sections, parameters = sections_of(documented), parameters_of(documented)
    arguments = entries_in(sections.pop("Args", ""))
    shared = [key for key, option in DECLARED.items() if arguments.get(key) == option.meaning and name != "sweep"]
    if parameters and len(shared) > len(DECLARED) / 2:
        lacking = ", ".join(f"`{key}`" for key in DECLARED if key not in arguments)
        parameters = [each for each in parameters if each.name not in shared]
        parameters.append(inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD))
        arguments = {key: meaning for key, meaning in arguments.items() if key not in shared}
        arguments["**options"] = f"The keyword options of [`sweep`](#sweep){lacking and ', except '}{lacking}."

    said = [f"### {name}", *([] if parameters is None else [signature(name, parameters)]), sections.pop("")]
    said += [table("Argument", arguments)] if arguments else []
    for heading, text in sections.items():
        if heading == "Attributes":
            said.append(table("Attribute", entries_in(text)))
        elif heading == "Example":
            said.append(f"```{'pycon' if text.startswith('>>>') else 'python'}\n{text}\n```")
        else:
            said.append(f"**{heading}:** {text}")
    return said


def page() -> str:
    left, index, body = public_names(), [], []
    for chapter, patterns in CHAPTERS.items():
        names = [name for pattern in patterns.split() for name in left if re.fullmatch(pattern, name)]
        if names:
            links = ", ".join(f"[`{name}`](#{name.lower().replace('.', '')})" for name in names)
            index.append(f"| {chapter} | {links} |")
            body += [f"## {chapter}", *(text for name in names for text in describe(name, left.pop(name)))]
    return "\n\n".join([OPENING.strip(), "\n".join(["| Topic | Names |", "|-|-|", *index]), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
