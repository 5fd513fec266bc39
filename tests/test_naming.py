import re
import sys
from types import ModuleType

import pandas as pd
import pytest

from reasonlab.naming import name_of, names_of

SOURCES = [
    "def f(): return X",
    "def g(): return X\ndef f(): return g()",
    "def f(n=X): return n",
    "import functools\n@functools.cache\ndef f(): return X",
    "import re\nP = re.compile('X')\ndef f(): return P",
    "import pandas\nT = pandas.DataFrame({'a': [X]})\ndef f(): return T",
    "import typing\ndef g(a: typing.Literal[X]): pass\ndef f(): return [g]",
    "import pydantic\nclass S(pydantic.BaseModel):\n  aX: int\ndef f(): return S",
    "class V:\n  def __init__(self, n): self.n = n\n  def __call__(self): return self.n\nf = V(X)",
    "class V:\n  def g(self): return X\n  def f(self): return self.g()\nf = V().f",
    "import mine as helpers\ndef clean(): return X\ndef f(): return helpers.clean()",
]


def defined(source, monkeypatch):
    module = ModuleType("mine")
    module.__file__ = "mine.py"
    monkeypatch.setitem(sys.modules, "mine", module)
    exec(compile(source, "mine.py", "exec"), vars(module))
    return module


@pytest.mark.parametrize("source", SOURCES)
def test_an_edit_changes_the_name_and_nothing_else_does(source, monkeypatch):
    first, again, edited = (name_of(defined(re.sub("X", value, source), monkeypatch).f) for value in "112")
    assert first == again != edited


def test_what_the_functions_update_is_no_edit():
    class Counter:
        def __init__(self):
            self.calls, self.log, self.table = 0, [], pd.DataFrame({"a": [[1]]})

        def count(self):
            self.calls += 1
            self.log.append(1)

    cart = []

    def add(item):
        cart.append(item)

    def total():
        return len(cart)

    functions = [add, total, Counter().count]
    before = names_of(functions)
    add("bolt")
    functions[2]()
    assert names_of(functions) == before
