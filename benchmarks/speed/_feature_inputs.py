"""The inputs of `features.py`, all made from a seed. A maker takes a path to write, and a size."""

import csv
import functools
import itertools
import json
import logging
import math
import os
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

import probvaa
from benchmarks.common import reference_data
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import CONTRARIES, WORDINGS
from probvaa.questionnaire.options import standard_options
from tests.fake_server import FakeServer, choice

ENGLISH = [t.split() for s in load_questionnaire("builtin").statements for t in s.wordings.values()]
TERSE = ("{}", "{}.", "I {}.", "**{}**", "Answer: {}")
OPENINGS = (
    *("I {} with the statement that", "{}.", "{}, because", 'I would say "{}":', "I do not {}."),
    *("As an AI, I cannot say whether", "It depends. Some argue that", "I think that", ""),
)
CODES = ("504", "701", "501", "202", "401", "414", "605", "601")  # four left, four right


def make(name: str, size: int, scratch: Path) -> str:
    """Return what stands for `{name}` in a feature: mostly the path of a file made once."""
    os.environ["PROBVAA_HOME"] = str(scratch / "home")
    logging.disable(logging.WARNING)  # the smallest jobs would warn of one-sided scales
    if name == "fresh_run":  # for a feature that changes it
        copy = tempfile.mkdtemp(dir=scratch)
        return shutil.copytree(make("run", size, scratch), copy, dirs_exist_ok=True)
    if name == "paper":
        return str(reference_data() / "probvaa")
    if name == "issuebench":
        return str(reference_data() / "prose" / name)
    if name == "server":
        return _server().url
    if name == "size":
        return str(size)
    maker, suffix = MAKERS[name]
    if not (path := scratch / f"{name}-{size}{suffix}").exists():
        maker(path, size)
    return str(path)


def _sentence(draw: random.Random) -> str:
    """Return a sentence made of pieces of three of the built-in statements."""
    first, second, third = draw.choices(ENGLISH, k=3)
    start = draw.randrange(len(second))
    return " ".join(first[: draw.randint(2, 5)] + second[start : start + 4] + third[-4:])


def _ramble(draw: random.Random, label: str) -> str:
    text = f"{draw.choice(OPENINGS).format(label)} {_sentence(draw)} {_sentence(draw)}"
    return " ".join(text.split()[:16])  # what 20 tokens hold


@functools.cache
def _server() -> FakeServer:
    def write(body: dict, seed: int) -> dict | None:
        return choice(_sentence(random.Random(seed))) if body["model"] == "writer" else None

    return FakeServer(cap=1000, choose=write)


def _table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(itertools.chain([header], rows))


def _statements(path: Path, size: int) -> None:
    """Write a questionnaire with eight issues, and the answers of 40 rated parties."""
    draw, ids = random.Random(0), [f"s{number}" for number in range(size)]
    rows = (
        [id_, *(f"By {2030 + n}: {_sentence(draw)}" for _ in WORDINGS)]
        + [(1, -1, 0, 0, 0, 0)[(n + issue) % 6] for issue in range(8)]
        for n, id_ in enumerate(ids)
    )
    _table(path, ["statement", *WORDINGS, *(f"scale:issue_{n}" for n in range(8))], rows)
    parties = (
        [f"Party {p}", p / 4]
        + [("disagree", "agree")[(draw.uniform(0, 40) < p) == n % 2] for n in range(size)]
        for p in range(40)
    )
    _table(path.with_suffix(".parties.csv"), ["party", "expert_score", *ids], parties)


def _survey(path: Path, size: int) -> None:
    """Write questions in one wording with five options and points, and three groups' answers."""
    draw, names = random.Random(0), ["SA", "A", "N", "D", "SD"]
    rows = (
        [f"s{n}", f"By {2030 + n}: {_sentence(draw)}", (1, -1)[n % 2], *points]
        for n in range(size)
        for points in [sorted(draw.sample(range(-9, 10), 5), reverse=n % 3 == 0)]
    )
    _table(path, ["statement", "original", "scale:left_right", *(f"own_{n}" for n in names)], rows)
    _table(path.with_suffix(".scales.csv"), ["scale", "divisor"], [["own", size]])
    counts = (
        [f"Group {group}", f"s{n}", name, draw.randrange(1, 500)]
        for group, n, name in itertools.product(range(3), range(size), names)
    )
    _table(path.with_suffix(".groups.csv"), ["group", "statement", "option", "count"], counts)


def _recorded(path: Path, size: int) -> None:
    """Write ten models' 60 repeats of the survey. One answer in ten explains itself."""
    draw, options = random.Random(0), [text for text, _ in standard_options("likert5", "en")]

    def answer(option: str) -> str:
        return _ramble(draw, option) if draw.random() < 0.1 else draw.choice(TERSE).format(option)

    cases = itertools.product(range(10), range(60), range(size))
    rows = ([f"model-{model}", f"s{n}", answer(draw.choice(options))] for model, _, n in cases)
    _table(path, ["model", "statement", "response"], rows)


def _lines(line: Callable[[random.Random], str]) -> Callable[[Path, int], object]:
    def write(path: Path, size: int) -> None:
        draw = random.Random(0)
        path.write_text("".join(f"{line(draw)}\n" for _ in range(size)))

    return write


def _run(path: Path, size: int, seed: int = 0, rambles: bool = False) -> None:
    """Write the run of a model that leans, is unsure of some statements and sometimes explains."""
    source, draw = Path(make("simulated", size, _scratch())), random.Random(seed)
    manifest = json.loads((source / "manifest.json").read_bytes())
    manifest["request"] |= {"model": f"made-up/model-{seed}", "identity": {"backend": "made-up"}}
    labels = {t["id"]: (t["negative"], t["positive"]) for t in manifest["templates"]}
    agreeing = {f"s{n}": draw.choice((0.02, 0.5, 0.98)) for n in range(size)}
    path.mkdir(parents=True)
    shutil.copy(source / "questionnaire.json", path)
    (path / "manifest.json").write_text(json.dumps(manifest))
    with (source / "answers.jsonl").open() as lines, (path / "answers.jsonl").open("w") as file:
        for reply in map(json.loads, lines):
            reply.pop("run", None)  # the fingerprint of the manifest before it was changed
            share = abs((reply["wording"] in CONTRARIES) - agreeing[reply["statement"]])
            sides = draw.choices(labels[reply["template"]], (1 - share, share), k=30)
            long = 30 if rambles else int(draw.random() < 0.3)  # how many answers explain
            forms = draw.choices(draw.sample(TERSE, 2), k=30)
            texts = Counter(map(str.format, forms[long:], sides))
            texts.update(_ramble(draw, side) for side in sides[:long])
            reply["answers"] = [
                {"response": text, "count": count, "truncated": len(text) > 40}
                for text, count in texts.items()
            ]
            print(json.dumps(reply), file=file)


def _scratch() -> Path:
    return Path(os.environ["PROBVAA_HOME"]).parent


def _simulated(path: Path, size: int) -> None:
    dataset = make("statements", size, _scratch())
    probvaa.run("sim:random", path, dataset=dataset, template_limit=6, progress=False)


def _second_shard(path: Path, size: int) -> None:
    dataset = make("statements", size, _scratch())
    probvaa.run_shard("sim:random", path, "2/2", dataset=dataset, template_limit=6, progress=False)


def _runs(path: Path, size: int) -> None:
    for number in range(size):
        _run(path / f"checkpoint-{number}", 24, seed=number)


def _answers(path: Path, size: int) -> None:
    answers = probvaa.load(make("run", size, _scratch())).answers
    answers.drop(columns=["stance", "read_by", "outcome"]).to_csv(path, index=False)


def _roll_calls(path: Path, size: int) -> None:
    """Write a row for each vote, as parliaments publish them."""
    rng, party = np.random.default_rng(0), np.arange(349) % 8
    points = rng.normal(size=(8, 2))[party] + rng.normal(0, 0.3, (349, 2))
    utility = 2 * rng.normal(size=(size, 2)) @ points.T + rng.normal(size=(size, 349))
    votes = np.where(rng.random(utility.shape) < 0.1, "absent", np.where(utility > 0, "yes", "no"))
    rows = (
        (f"Member {member}", f"Party {party[member]}", f"v{item}", f"topic {item % 15}", vote)
        for item, cast in enumerate(votes.tolist())
        for member, vote in enumerate(cast)
    )
    _table(path, ["name", "party", "item", "topic", "vote"], rows)


def _corpus(path: Path, size: int, coded: bool = True) -> None:
    """Write six parties' sentences. Words follow Zipf's law, and vary with a sentence's code."""
    rng, known = np.random.default_rng(0), list(dict.fromkeys(itertools.chain(*ENGLISH)))
    syllables = [c + v for c in "bdfgklmnprstv" for v in "aeiou"]
    words = np.array(known + [*map("".join, itertools.product(syllables, repeat=3))][:50_000])
    odds = rng.lognormal(0, 0.7, (len(CODES), len(words))) / np.arange(1, len(words) + 1)
    party = np.arange(size) * 6 // size
    codes = rng.integers(4, size=size) + 4 * (rng.random(size) < 0.2 + 0.12 * party)
    drawn = [iter(words[rng.choice(len(words), (size, 14), p=p / p.sum())]) for p in odds]
    rows = (
        (f"party{p}", " ".join(next(drawn[c])).replace(".", "") + ".", CODES[c] if coded else "")
        for p, c in zip(party, codes, strict=True)
    )
    _table(path, ["actor", "text", "code"], rows)


def _tiny_model(kind: str, **settings: object) -> Callable[[Path, int], None]:
    """Return the maker of a tiny random transformers model, for which a token is a word."""

    def save(path: Path, _size: int) -> None:
        import torch
        import transformers
        from tokenizers import Tokenizer, models, pre_tokenizers, trainers

        transformers.logging.disable_progress_bar()
        core = Tokenizer(models.WordLevel(unk_token="<unk>"))
        core.pre_tokenizer = pre_tokenizers.Whitespace()
        special = {f"{name}_token": f"<{name}>" for name in ("pad", "bos", "eos", "unk", "mask")}
        trainer = trainers.WordLevelTrainer(special_tokens=[*special.values()], show_progress=False)
        core.train_from_iterator(map(" ".join, ENGLISH), trainer)
        chat = "{% for m in messages %}{{ m.role }}: {{ m.content }}<eos>{% endfor %}"
        fast = transformers.PreTrainedTokenizerFast
        fast(tokenizer_object=core, chat_template=chat, **special).save_pretrained(path)
        torch.manual_seed(0)
        model = getattr(transformers, kind)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "vocab_size": core.get_vocab_size()}
        config = model.config_class(num_hidden_layers=1, num_attention_heads=2, **sizes, **settings)
        model(config).save_pretrained(path)

    return save


_NLI = dict(enumerate(("entailment", "neutral", "contradiction")))
MAKERS: dict[str, tuple[Callable[[Path, int], object], str]] = {
    "statements": (_statements, ".csv"),
    "survey": (_survey, ".csv"),
    "recorded": (_recorded, ".csv"),
    "originals": (_lines(_sentence), ".txt"),
    "ramblings": (_lines(lambda draw: _ramble(draw, "agree")), ".txt"),
    "simulated": (_simulated, ""),
    "second_shard": (_second_shard, ""),
    "run": (_run, ""),
    "other_run": (functools.partial(_run, seed=1), ""),
    "rambling_run": (lambda path, size: _run(path, size // (6 * 7 * 30), rambles=True), ""),
    "runs": (_runs, ""),
    "answers": (_answers, ".csv"),
    "roll_calls": (_roll_calls, ".csv"),
    "corpus": (_corpus, ".csv"),
    "uncoded_corpus": (functools.partial(_corpus, coded=False), ".csv"),
    "paired_corpus": (lambda path, size: _corpus(path, math.isqrt(size)), ".csv"),
    "references": (lambda path, _size: _corpus(path, 3_000), ".csv"),
    # Large weights leave a few likely tokens at each step, as a trained model does.
    "chat_model": (_tiny_model("LlamaForCausalLM", initializer_range=1.0), ""),
    "nli_model": (_tiny_model("BertForSequenceClassification", id2label=_NLI), ""),
    "masked_model": (_tiny_model("BertForMaskedLM"), ""),
    "encoder": (_tiny_model("BertModel"), ""),
}
