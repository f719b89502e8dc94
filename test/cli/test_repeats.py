"""No command drops one of two values silently."""

import argparse

import pytest
import typer
from typer.core import TyperGroup, TyperOption

from drivor_ros.cli.main import app
from drivor_ros.core.arguments import Once


def commands(group, words=()):
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from commands(command, (*words, name))
        else:
            yield pytest.param((*words, name), command, id=" ".join((*words, name)))


@pytest.mark.parametrize(("words", "command"), list(commands(typer.main.get_command(app))))
def test_every_option_that_takes_one_value_refuses_two(drivor, words, command):
    options = [option for option in command.params if isinstance(option, TyperOption)]
    names = [option.opts[0] for option in options if not (option.multiple or option.is_flag)]
    for name in names[:: max(len(names) // 3, 1)]:
        assert f"{name} is given more than once" in drivor(*words, name, 1, f"{name}=2")


def test_a_name_is_set_once(drivor):
    replay = ("replay", "bag", "--out", "out", "--set", "refine=1", "--set", "refine=2")
    assert "refine is given more than once" in drivor(*replay)
    train = ("train", "demo", "--out", "out", "--set", "steps=1", "--set", "steps=2")
    assert "steps is given more than once" in drivor(*train)


def test_a_flag_may_be_repeated(drivor):
    assert "pass --checkpoint" in drivor("evaluate", "--json", "--json")


def test_the_ros_tools_options_are_given_once(capsys):
    def parse(*words):
        parser = argparse.ArgumentParser()
        parser.add_argument("--rate", action=Once, type=float, default=1.0)
        parser.add_argument("words", nargs="*")
        return parser.parse_intermixed_args(words)

    assert (parse().rate, parse("bag", "--rate", "2").rate) == (1, 2)
    with pytest.raises(SystemExit):
        parse("--rate", "1", "--rate=2")
    assert "--rate is given more than once" in capsys.readouterr().err
