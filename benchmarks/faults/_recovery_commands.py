"""The commands that `recovery.py` interrupts, with their inputs, a local server and tiny models."""

import inspect
import os
import random
import shlex
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import py3langid

import probvaa
from probvaa.prose.simulated import EXACT_JUDGE
from tests import conftest
from tests.fake_server import FakeServer, choice

NAMES = (
    *("run-sim", "run-server", "run-model", "merge", "import", "judge", "expand", "write"),
    *("prose", "prose-judge", "score", "report", "export", "compare"),
)
SMALL = {"limit": 2, "template_limit": 6, "progress": False}
RUN = "--out out --limit 2 --template-limit 6 --no-progress"
WORDS = {"Reds": "welfare unions wages care nurses", "Blues": "markets profit trade thrift owners"}


class Command(NamedTuple):
    """A command that writes only to the folder `out`, which begins as a copy of `start`."""

    words: list[str]
    server: FakeServer
    kills: int
    """How many times to kill it."""
    journal: str = "answers.jsonl"
    """The file that it appends its answers to."""
    start: Path | None = None
    new_process: bool = False
    code_when_full: int = 3


def respond(body: dict[str, Any], seed: int) -> dict[str, Any] | None:
    """Only `run`, `prose` and `text write` keep their seeds on resuming. Others ignore them."""
    last, model = body["messages"][-1]["content"], body["model"]
    if model == "judge":
        return choice(["agree", "disagree", "neither"][len(last) % 3])
    if model == "grader":
        return choice(str(1 + len(last) % 5))
    if model == "expander":
        return choice(last.replace("should", f"should{' surely' * (1 + seed - body['seed'])}"))
    if model == "writer":
        return choice(" ".join(random.Random(seed).choices(" ".join(WORDS.values()).split(), k=20)))
    return None


class Inputs:
    """The commands' input files. Each is made when a command first needs it."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    @cached_property
    def finished(self) -> Path:
        return probvaa.run("sim:random", self.scratch / "finished", **SMALL).run.folder

    @cached_property
    def table(self) -> Path:
        probvaa.export(probvaa.load(self.finished), "answers", path := self.scratch / "answers.csv")
        return path

    def with_earlier(self, name: str, limit: int = 2) -> Path:
        """Return a finished run that already has a file of this name, which must survive."""
        out = self.scratch / f"with-{name}"
        folder = probvaa.run("sim:random", out, **SMALL | {"limit": limit}).run.folder
        (folder / name).write_text("An earlier one.")
        return folder

    def shards(self) -> str:
        for number in "123":
            probvaa.run_shard("sim:random", self.scratch / number, f"{number}/3", **SMALL)
        return " ".join(str(self.scratch / number) for number in "123")

    def unreadable(self) -> Path:
        answers = probvaa.load(self.finished).answers.drop(columns="stance")
        answers.assign(response="High time.").to_csv(path := self.scratch / "open.csv", index=False)
        return probvaa.import_answers(path, self.scratch / "open", dataset="builtin").run.folder

    def prose(self) -> Path:
        return probvaa.prose.run("sim:even", self.scratch / "prose", limit=8, progress=False).folder

    def verdicts_on_prose(self) -> str:
        """Return the grader's journal. It also reads the mirrored texts now, and not in a trial."""
        options = {"limit": 1, "judge": "openai:grader", "progress": False}
        judge = probvaa.prose.run("sim:even", self.scratch / "graded", **options).judge.judge
        return f"prose/judges/{judge.fingerprint}/answers.jsonl"

    def statements(self) -> Path:
        lines = (f"The town should build {number} more schools.\n" for number in range(2, 32))
        (path := self.scratch / "town.txt").write_text("".join(lines))
        # This loads the language detector, whose 68 MB temporary file no limit on sizes would pass.
        py3langid.rank("A town")
        return path

    def references(self) -> Path:
        rows = "".join(f"{actor},{WORDS[actor]} {n}.\n" for actor in WORDS for n in range(40))
        (path := self.scratch / "references.csv").write_text(f"actor,text\n{rows}")
        return path

    @cached_property
    def _tokenizer(self) -> Any:
        return inspect.unwrap(conftest.make_tokenizer)()

    def model(self) -> Path:
        return inspect.unwrap(conftest.save_model)(self._tokenizer)(self.scratch / "model")

    def checker(self) -> Path:
        import torch
        from transformers import BertConfig, BertForSequenceClassification

        labels = dict(enumerate(["contradiction", "neutral", "entailment"]))
        sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
        model = BertForSequenceClassification(BertConfig(vocab_size=100, id2label=labels, **sizes))
        torch.nn.init.zeros_(model.classifier.weight)  # or its last bits would depend on the batch
        model.save_pretrained(path := self.scratch / "checker")
        self._tokenizer().save_pretrained(path)
        return path


def commands(scratch: Path, names: Iterable[str]) -> Iterator[tuple[str, Command]]:
    server = FakeServer(choose=respond, interfere=lambda body: time.sleep(0.002))
    os.environ.pop("OPENAI_API_KEY", None)
    os.environ.update(PROBVAA_HOME=str(scratch / "home"), OPENAI_BASE_URL=server.url)
    os.environ.update(PROBVAA_DATA_URL=server.url)
    inputs = Inputs(scratch)
    # One run here does the imports, so that no forked process waits for them.
    probvaa.summary(probvaa.run("openai:m", scratch / "warm", **SMALL))

    def command(line: str, kills: int = 0, **more: Any) -> Command:
        return Command(shlex.split(line), server, kills, **more)

    makers = {
        # With this prompt the manifest takes two pages of a disk, so that its write can fail too.
        "run-sim": lambda: command(
            f"run sim:random {RUN} --system-prompt '{'Be brief. ' * 100}'", 32, new_process=True
        ),
        "run-server": lambda: command(f"run openai:m {RUN} --concurrency 4", 24, new_process=True),
        "run-model": lambda: command(
            f"run {inputs.model()} {RUN} --limit 8 --samples 10 --max-new-tokens 2 --no-preflight",
            8,
        ),
        "merge": lambda: command(f"merge {inputs.shards()} --out out", 8),
        "import": lambda: command(f"import {inputs.table} --dataset builtin --out out", 8),
        "judge": lambda: command(
            "score out --judge openai:judge --concurrency 1",
            8,
            journal="verdicts.jsonl",
            start=inputs.unreadable(),
        ),
        "expand": lambda: command(
            f"data expand {inputs.statements()} --model openai:expander --attempts 1 "
            f"--checker {inputs.checker()} --grammar-checker none "
            "--out out/town.csv --no-progress --concurrency 4",
            8,
            journal="town.csv.journal",
        ),
        "write": lambda: command(
            f"text write openai:writer --reference {inputs.references()} --left Reds --right Blues "
            "--encoder tfidf --out out --no-progress --concurrency 4",
            8,
            journal="writing.jsonl",
        ),
        "prose": lambda: command(
            f"prose openai:writer --judge {EXACT_JUDGE} --limit 12 --out out --no-progress "
            "--concurrency 4",
            24,
            journal="prose/answers.jsonl",
        ),
        "prose-judge": lambda: command(
            "score out --judge openai:grader --concurrency 1",
            12,
            journal=inputs.verdicts_on_prose(),
            start=inputs.prose(),
        ),
        # It prints the scores all the same, and says that it could not store them.
        "score": lambda: command(
            "score out", start=inputs.with_earlier("scores.json"), code_when_full=0
        ),
        "report": lambda: command(
            "report out --no-charts", start=inputs.with_earlier("report.html")
        ),
        "export": lambda: command(
            "export out --table answers --out out/a.csv", start=inputs.with_earlier("a.csv")
        ),
        "compare": lambda: command(
            "compare out out --markdown out/c.md",
            start=inputs.with_earlier("c.md", limit=12),  # fewer would be inconclusive
        ),
    }
    for name in names:
        yield name, makers[name]()
