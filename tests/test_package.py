import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from importlib.util import resolve_name
from pathlib import Path
from types import SimpleNamespace

import pytest

import probvaa
from probvaa._util import extras

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
CORE = """
    _util charts questionnaire prompting sampling stance runs expansion scoring gating reporting
    prose api integrations cli
""".split()  # noqa: SIM905
TOOLKIT = ["positions", "votes", "text"]
FLOW = CORE + TOOLKIT  # a part may import only from those before it


def source_files(parts):
    paths = ROOT.glob("probvaa/**/*.py*")
    return [path for path in paths if path.suffix != ".pyc" and part_of(path) in parts]


def part_of(path):
    return path.relative_to(ROOT).parts[1].partition(".")[0]


def imported_parts(path):
    """Yield the parts of probvaa that a file imports, in any way and at any depth."""
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        for first, _, rest in (name.partition(".") for name in names):
            if first == "probvaa":
                part = rest.partition(".")[0]
                yield part if part in FLOW else "cli"  # the top level reaches everything


def test_every_part_has_a_place_in_the_flow():
    assert set(map(part_of, ROOT.glob("probvaa/**/*.py"))) == {*FLOW, "__init__", "__main__"}


@pytest.mark.parametrize("part", FLOW)
def test_imports_follow_the_flow_of_data(part):
    later = set(FLOW[FLOW.index(part) + 1 :])
    imports = {path: later.intersection(imported_parts(path)) for path in source_files([part])}
    assert {path: parts for path, parts in imports.items() if parts} == {}


def test_the_core_names_neither_the_toolkits_modules_nor_its_files():
    # Searching the text also finds a module that is reached as an attribute or by a string.
    names = re.compile(rf"probvaa\.({'|'.join(TOOLKIT)})\b|writ(ing|ten)\.json|compass", re.I)
    assert [path for path in source_files(CORE) if names.search(path.read_text("utf-8"))] == []


def test_the_installed_entry_points_are_the_projects():
    groups = PROJECT["project"]["entry-points"]
    listed = {(group, *point) for group, points in groups.items() for point in points.items()}
    installed = {(p.group, p.name, p.value) for p in distribution("probvaa").entry_points}
    assert listed <= installed, "Install probvaa again: pip install --no-deps -e ."


def test_the_wheel_lists_every_package():
    listed = PROJECT["tool"]["setuptools"]["packages"]
    found = {".".join(p.parent.relative_to(ROOT).parts) for p in ROOT.glob("probvaa/**/*.py")}
    assert set(listed) == found | {"probvaa.datasets", "probvaa.prompts"}


def test_the_version_is_the_projects():
    assert probvaa.__version__ == PROJECT["project"]["version"]


def test_every_public_name_loads():
    assert "run" in probvaa.__all__
    for name in probvaa.__all__:
        assert getattr(probvaa, name).__name__.rpartition(".")[2] == name


def test_help_loads_no_pandas_and_scoring_no_torch(tmp_path):
    script = """if True:
        import sys, probvaa.cli
        probvaa.cli.main(["score", "--help"], standalone_mode=False)
        assert not {"probvaa.votes", "probvaa.text"} & sys.modules.keys()
        probvaa.cli.main(["--help"], standalone_mode=False)
        assert not {"pandas", "pydantic"} & sys.modules.keys()
        probvaa.summary(probvaa.run("sim:left", "run", limit=5))
        assert not {"torch", "transformers", "matplotlib"} & sys.modules.keys()
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("given", "spins"),
    [({}, "10000"), ({"GOMP_SPINCOUNT": "5"}, "5"), ({"OMP_WAIT_POLICY": "active"}, None)],
)
def test_torch_is_tuned_before_it_loads_and_never_against_the_user(monkeypatch, given, spins):
    monkeypatch.setattr(os, "environ", given)
    monkeypatch.setattr("importlib.util.find_spec", bool)
    monkeypatch.setattr(extras, "sys", SimpleNamespace(modules={}))
    extras.prepare_extra("transformers", "This")
    assert os.environ.get("GOMP_SPINCOUNT") == spins
