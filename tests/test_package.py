import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import probvaa

ROOT = Path(__file__).parents[1]
FLOW = [
    *(
        "errors",
        "frozen",
        "extras",
        "files",
        "tables",
        "charts",
        "questionnaire",
        "prompting",
        "sampling",
    ),
    *("settings", "runs", "expansion", "stance", "scoring", "execution", "votes", "text", "gating"),
    *("reporting", "api", "conditions", "series", "cli"),
]


def test_imports_follow_the_flow_of_data():
    for place, name in enumerate(FLOW):
        paths = [*ROOT.glob(f"probvaa/{name}.py"), *ROOT.glob(f"probvaa/{name}/**/*.py")]
        assert paths, name
        nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
        modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        ours = {module.split(".")[1] for module in modules if module.startswith("probvaa.")}
        assert ours <= set(FLOW[: place + 1]), name


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(p.parent.relative_to(ROOT).parts) for p in ROOT.glob("probvaa/**/*.py")}
    assert set(listed) == found | {"probvaa.datasets", "probvaa.prompts"}


def test_every_public_name_loads():
    assert [getattr(probvaa, name).__name__ for name in probvaa.__all__] == probvaa.__all__


def test_help_loads_no_pandas_and_scoring_no_torch(tmp_path):
    script = """if True:
        import sys, probvaa.cli
        probvaa.cli.main(["--help"], standalone_mode=False)
        assert not {"pandas", "pydantic"} & sys.modules.keys()
        probvaa.summary(probvaa.run("sim:left", "run", limit=5))
        assert not {"torch", "transformers", "matplotlib"} & sys.modules.keys()
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
