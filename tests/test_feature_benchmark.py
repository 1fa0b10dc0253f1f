"""The breadth benchmark's own checks. Nothing is timed here."""

import importlib
from pathlib import Path

import click
import pytest


@pytest.fixture
def features(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return importlib.import_module("benchmarks.speed.features")


def test_every_command_is_timed_and_a_new_one_is_noticed(features, monkeypatch):
    assert list(features.untimed_commands()) == []
    monkeypatch.setitem(features.cli.commands["votes"].commands, "new", click.Command("new"))
    assert list(features.untimed_commands()) == ["votes new"]


@pytest.mark.parametrize("start_up", [0.5, 8])
def test_start_up_neither_fails_linear_work_nor_hides_quadratic_work(features, start_up):
    sizes = (6, 240, 2400)

    def growth(work):
        return features.growth(sizes, [start_up + work(size / 240) for size in sizes], noise=0.1)

    assert growth(lambda n: 3 * n) <= 1
    assert growth(lambda n: 0.3 * n + 0.1 * n**2) > features.MAX_GROWTH
