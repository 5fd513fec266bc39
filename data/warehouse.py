"""Two tools over a made-up warehouse, and questions that cannot be answered without them."""

import pandas as pd

STOCK = {"bolts": 347, "hinges": 82, "valves": 519, "ropes": 164, "lamps": 733, "filters": 258}
ORDERS = {17: "valves", 23: "ropes", 38: "filters", 41: "hinges", 56: "lamps", 62: "bolts"}


def stock(item: str) -> int:
    """Units of an item in stock."""
    if item not in STOCK:
        raise ValueError(f"There is no item named {item!r}.")
    return STOCK[item]


def order_item(order: int) -> str:
    """The item that an order is for."""
    if order not in ORDERS:
        raise ValueError(f"There is no order {order}.")
    return ORDERS[order]


TOOLS = [stock, order_item]


def make_tasks() -> pd.DataFrame:
    """Six tasks with their answers, the three kinds taking turns.

    A `single` task needs one lookup. A `parallel` task needs two that can be made together. In a `chained` task,
    the second lookup needs the result of the first.
    """
    single = [
        ("How many bolts are in stock?", stock("bolts")),
        ("Which item is order 23 for?", order_item(23)),
    ]
    parallel = [
        ("How many hinges and ropes are in stock in total?", stock("hinges") + stock("ropes")),
        ("How many more valves than filters are in stock?", stock("valves") - stock("filters")),
    ]
    chained = [
        ("How many units of the item in order 17 are in stock?", stock(order_item(17))),
        ("What is the stock of the item that order 38 is for?", stock(order_item(38))),
    ]
    kinds = [("single", 1, single), ("parallel", 2, parallel), ("chained", 2, chained)]
    rows = []
    for index in range(len(single)):
        for kind, lookups, questions in kinds:
            prompt, expected = questions[index]
            name = f"{kind}-{index + 1}"
            rows.append({"task": name, "prompt": prompt, "expected": expected, "kind": kind, "lookups": lookups})
    return pd.DataFrame(rows)
