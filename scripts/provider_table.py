"""Write the table of providers in docs/providers.md from the catalogue.

python scripts/provider_table.py
"""

import re
from pathlib import Path

from reasonlab.catalog.bundled import BUILT_IN, provider_facts
from reasonlab.catalog.listing import LISTS_LEVELS

PAGE = Path(__file__).parents[1] / "docs" / "providers.md"
HEADER = "| Provider | Formats, default first | Levels from | List price from | Checked against |\n|-|-|-|-|-|\n"
LISTS_PRICES = ("venice", "openrouter")


def row(name: str) -> str:
    facts = provider_facts(name)
    default = facts["modes"][0].split()[0]
    formats = [default, *(api for api in facts["apis"] if api != default)]
    if any("maker" in rule for rule in facts.get("models", ())):
        formats = ["the maker's"]
    levels = {
        "listing": facts["listing"] in LISTS_LEVELS,
        "`serves`": facts.get("has_deployments"),
        "catalogue": "models" in facts,
        "a relative": facts.get("has_families"),
    }
    prices = {
        "listing": facts["listing"] in LISTS_PRICES,
        "`serves`": facts.get("has_deployments"),
        "genai-prices": "price_library" in facts and not facts.get("has_deployments"),
    }
    sources = [", ".join(source for source in kinds if kinds[source]) or "none" for kinds in (levels, prices)]
    return f"| {' | '.join([f'`{name}`', ', '.join(formats), *sources, facts['checked']])} |\n"


def with_table(page: str) -> str:
    table = HEADER + "".join(map(row, BUILT_IN))
    updated, count = re.subn(r"^\| Provider \| Formats.*\n(?:\|.*\n)+", lambda _: table, page, flags=re.MULTILINE)
    if count != 1:
        raise SystemExit(f"{PAGE.name} must hold the table of providers once.")
    return updated


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text("utf-8")), "utf-8")
