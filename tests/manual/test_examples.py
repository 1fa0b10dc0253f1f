"""Follows each page from top to bottom in an empty folder, as a reader would.

A shell command must succeed, unless it ends in `# exits with N`. A Python expression must equal a
literal in its comment. A block with `title=NAME` after its language is saved under that name.
"""

import ast
import contextlib
import re
import shlex
import shutil
import subprocess
import tomllib
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from manual.pages import PAGES, ROOT, file_of
from manual.samples import SAMPLES, correct
from manual.shell import cli, run_shell
from stand_ins import StandIn

from probvaa.expansion.checks import DEFAULT_CHECKER, DEFAULT_GRAMMAR_CHECKER
from probvaa.prose.judges import DEFAULT_JUDGE
from probvaa.prose.pairs import PAIRS
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import balanced_subset
from probvaa.runs.defaults import PRESETS
from probvaa.text.encoder import MULTILINGUAL

RUN, SHOWN = ("sh", "python"), ("text", "toml", "csv", "json", "mermaid")
STATEMENTS = 15  # even a part of these must be enough for a conclusive comparison
# A Hub name is also a relative path, so a tiny model in a folder of that name takes its place.
MODELS = {
    "chat": r"(?:HuggingFaceTB/|ibm-granite/|google/flan)[\w.-]+|(?:training|lora)/checkpoint-\d+",
    "nli": "facebook/bart-large-mnli",
}
# The provider that stands in for each hosted model.
HOSTED = {
    "openai:gpt-6.1-sol": "openai",
    "openai:gpt-6-luna": "openai-responses",
    "anthropic:claude-sonnet-5-6": "anthropic",
    "gemini:gemini-3.8-flash": "gemini",
    "openai:deepseek-flash": "deepseek",
}
USES_A_MODEL = re.compile("|".join([*MODELS.values(), "probvaa text", "import text"]))
USES_PROBVAA = re.compile(r'(?<!import)(?<!from)(?<=\w) probvaa(?!\S)|"probvaa"')
USES_A_SURVEY = re.compile(r"8values|swiss-referendums|stemwijzer-|opinionqa|wahlomat-\d")
SUBSTITUTIONS = {
    r"\s+# exits with (\d) on drift$": r" || [ $? = \1 ]",
    r"\s+# exits with (\d)\b.*$": r" && exit 1 || [ $? = \1 ]",
    r"^# Read (\S+), and correct it\.$": r"correct \1",
}


def code_of(page):
    return "\n".join(block.code for block in page.blocks if block.language in RUN)


def is_in(file, text):
    return text in (ROOT / file).read_text()


def log(metrics, step):
    assert {type(value) for value in metrics.values()} == {float}
    assert isinstance(step, int)


class Reader:
    def __init__(self, request, tools, servers):
        self.fixture, self.tools = request.getfixturevalue, tools
        self.servers, self.stand_ins = servers, {}
        self.names = dict.fromkeys(("wandb", "mlflow"), SimpleNamespace(log=log, log_metrics=log))

    def follow(self, block):
        code = block.code
        if block.title:
            Path(block.title).write_text(code)
        if block.language not in RUN:
            return
        if USES_PROBVAA.search(code):
            self.fixture("paper_files")
        if USES_A_SURVEY.search(code):
            self.fixture("survey_files")
        if "http://localhost:8000/v1" in code:
            code = code.replace("http://localhost:8000/v1", self.fixture("serve")().url)
        for name, make in SAMPLES.items():
            if re.search(rf"[ \"]{re.escape(name)}", code) and not Path(name).exists():
                make(name)
        if "eval_political_worldviews" in code:
            Path("eval_political_worldviews").symlink_to(self.fixture("reference_data") / "probvaa")
        getattr(self, f"run_{block.language}")(code, block.line)

    def bring(self, kind, name):
        if not Path(name).exists():
            shutil.copytree(self.fixture("tiny_models") / kind, name)

    def bring_models(self, text):
        for kind, pattern in MODELS.items():
            for name in re.findall(pattern, text):
                self.bring(kind, name)

    def run_python(self, code, line):
        self.bring_models(code)
        code = re.sub("import (wandb|mlflow)", "", code)  # their stand-ins are among the names
        lines = code.splitlines()
        for statement in ast.parse(code).body:
            comment = lines[statement.end_lineno - 1][statement.end_col_offset :]
            said = re.fullmatch(r'\s*# (True|False|None|"[^"]*"|\[.*\])', comment)
            source = "\n" * (line + statement.lineno - 1) + ast.unparse(statement)
            if said:
                assert eval(source, self.names) == ast.literal_eval(said[1]), source.strip()
            else:
                exec(source, self.names)

    def run_sh(self, code, line):
        for pattern, replacement in SUBSTITUTIONS.items():
            code = re.sub(pattern, replacement, code, flags=re.MULTILINE)
        programs = {name: getattr(self, name) for name in ("probvaa", "make", "pip", "python")}
        command = ["bash", "-e", "-o", "pipefail", "-c", code]
        assert run_shell(command, self.tools, programs | {"correct": correct}) == 0, f"line {line}"

    def probvaa(self, *arguments):
        line = " ".join(arguments)
        self.bring_models(line)
        if line.startswith("data expand"):
            self.bring("nli", DEFAULT_CHECKER)
            self.bring("masked", DEFAULT_GRAMMAR_CHECKER)
        if line.startswith("prose"):
            self.bring("nli", DEFAULT_JUDGE)
        if line.startswith("prose check-judge") or PAIRS in line:
            self.fixture("prose_files")
        if line.startswith("text"):
            self.bring("encoder", MULTILINGUAL)
        if hosted := next((word for word in arguments if word in HOSTED), None):
            local = (word for word in arguments if not word.startswith(("--base-url", "https:")))
            server = self.stand_in(hosted)
            # The price table knows an open model only at its own host, so that one is given prices.
            flags = server.flags if "--base-url" in arguments else ["--base-url", server.url]
            arguments = (*local, *flags)
        if heavy := re.search(r"vllm:|--ray", line):
            # An engine or a cluster takes too long to start, so only the options are parsed.
            assert is_in("benchmarks/validation/installs.sh", heavy[0])
            return cli(arguments[0], "--help", *arguments[1:])
        return cli(*arguments)

    def stand_in(self, model):
        if model not in self.stand_ins:
            server = StandIn(HOSTED[model], name=model.partition(":")[2], thinks=0.2, wavers=0.05)
            self.stand_ins[model] = self.servers.enter_context(server)
        return self.stand_ins[model]

    def make(self, target):
        if target != "demo":
            assert is_in(".ci/run", f"\nmake {target}\n")
            return 0, ""
        command = ["make", "--dry-run", "--silent", "--old-file=install", "-C", ROOT, target]
        _, *arguments = shlex.split(subprocess.check_output(command, text=True))
        return self.probvaa(*arguments)

    def pip(self, verb, package):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert verb == "install"
        for extra in re.fullmatch(r"\.\[(.+)\]", package)[1].split(","):
            assert extra in project["optional-dependencies"]
            assert is_in("benchmarks/validation/installs.sh", f"use_{extra}()")
        return 0, ""

    def python(self, flag, module, *arguments):
        """A benchmark takes too long, so only its name and its options are checked."""
        assert flag == "-m"
        assert module.startswith("benchmarks.")
        source = (ROOT / file_of(module)).read_text()
        assert all(f'"{word}"' in source for word in arguments if word.startswith("--"))
        return 0, ""


@pytest.fixture
def reader(request, tmp_path, monkeypatch):
    (tmp_path / "runners").symlink_to(ROOT / "runners")
    monkeypatch.chdir(tmp_path)

    def small(*arguments, size=STATEMENTS):
        return balanced_subset(load_questionnaire(*arguments), size)

    monkeypatch.setattr("probvaa.runs.job.load_questionnaire", small)
    monkeypatch.setattr("probvaa.prose.job.load_questionnaire", partial(small, size=96))
    monkeypatch.setattr("probvaa.prose.job.MOST_REQUESTS", 1)
    monkeypatch.setattr("probvaa.runs.job.MOST_PROMPTS", 1)
    # A part stays smaller than the whole, so that a page which mixes the two is still refused.
    monkeypatch.setitem(PRESETS["quick"], "limit", STATEMENTS - 1)
    with contextlib.ExitStack() as servers:
        yield Reader(request, tmp_path / "bin", servers)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.model] if USES_A_MODEL.search(code_of(page)) else [])
        for page in PAGES
        if code_of(page)
    ],
    ids=str,
)
def test_a_page_can_be_followed_to_the_letter(page, reader):
    for block in page.blocks:
        reader.follow(block)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_no_command_hides_in_a_block_that_is_not_run(page):
    for block in page.blocks:
        assert block.language in RUN + SHOWN, f"line {block.line}"
        if block.language in SHOWN:
            assert not re.search(r"^\W*(probvaa|python|pip|make) ", block.code, re.MULTILINE)
        if block.language == "toml":
            tomllib.loads(block.code)
