"""The benchmarks' own checks. Nothing is timed here."""

import ast
import importlib
import pkgutil
from pathlib import Path

import click
import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
FILES = sorted(FOLDER.glob("*/*.py"))


@pytest.fixture
def features(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER.parent)
    return importlib.import_module("benchmarks.speed.features")


def test_the_readme_lists_every_script():
    readme = (FOLDER / "README.md").read_text("utf-8")
    scripts = [path.stem for path in FILES if not path.stem.startswith("_")]
    assert [name for name in scripts if f"`{name}`" not in readme] == []


@pytest.mark.model
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_what_a_benchmark_imports_from_the_package_exists(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("probvaa"):
            for alias in node.names:
                pkgutil.resolve_name(f"{node.module}.{alias.name}")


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
