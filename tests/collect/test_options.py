import inspect
import pydoc
from functools import partial

import pytest

import reasonlab as rl
from reasonlab.cli import main
from reasonlab.collect.options import DECLARED, Options


@pytest.mark.parametrize("name", ["sweep", "asweep", "plan", "estimate", "tune", "Playground"])
def test_help_lists_every_option_with_its_meaning(name):
    function = getattr(rl, name)
    refused = {"Playground": {"repeats", "progress", "template", "variants", "batch"}, "tune": {"batch"}}
    taken = set(Options.__annotations__) - refused.get(name, set())
    assert taken <= set(inspect.signature(function).parameters)
    assert all(f"{each}: {DECLARED[each].meaning}" in pydoc.plain(pydoc.render_doc(function)) for each in taken)


@pytest.mark.parametrize("name", ["sweep", "plan", "estimate", "tune", "Playground"])
def test_a_misspelt_option_is_named_with_the_right_one(name, hosted):
    function = rl.Playground if name == "Playground" else partial(getattr(rl, name), "q")
    with pytest.raises(rl.InputError, match=r"no option 'max_token'\. Did you mean 'max_tokens'\?"):
        function(hosted()[1], max_token=5)


def test_the_command_line_takes_the_same_options(shannon, capsys):
    flags = ["--max-tokens", "50", "--temperature", "0.5", "--retries", "0", "--timeout", "30"]
    assert main(["run", "q", "-m", "shannon/Kimi-K3-3BIT-REAP", "-e", "off", *flags]) == 0
    assert (shannon.bodies[0]["max_tokens"], shannon.bodies[0]["temperature"]) == (50, 0.5)
    assert main(["run", "q", "-m", "shannon/Kimi-K3-3BIT-REAP", "--repeats", "0"]) == 2
    assert "repeats must be a whole number, 1 or more" in capsys.readouterr().err
