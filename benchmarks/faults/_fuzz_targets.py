"""What `fuzz.py` calls: each reader with a valid input, which is made up and model-written."""

import contextlib
import gzip
import io
import json
import re
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import probvaa
from benchmarks.common import ROOT
from benchmarks.faults._fuzz_inputs import ACCENTS
from probvaa import text, votes
from probvaa._util.files import packaged
from probvaa._util.table_files import table_bytes
from probvaa.expansion.memory import Memory
from probvaa.gating.checkpoints import find_sources
from probvaa.gating.history import History, resolve_plan
from probvaa.prompting import builtin_files, load_templates
from probvaa.prompting.prompts import VARIANTS
from probvaa.prose.entailment import passages
from probvaa.prose.reading import Case, has_concession, has_disclaimer, is_refusal
from probvaa.prose.requests import load_tasks
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.paper import ISSUES
from probvaa.runs.defaults import resolve_settings
from probvaa.sampling.backend import Decoding
from probvaa.stance.options import map_option
from probvaa.text.section import read_written
from probvaa.text.writing import Writing, load_prompts, open_texts, read_record
from tests.stand_ins import StandIn

STORED = ROOT / "tests/questionnaire/stored"
MARKUP = ["<think>", "</think>", "<a>", "</a>", "~~", "**", "[ ] ", '{"a": ', "1. ", ":\n", "</s>"]
SMALL = {"limit": 1, "template_limit": 1, "samples": 10, "progress": False}


class Target(NamedTuple):
    read: Callable[[Path], object]
    entry: str
    """The file or folder that `read` is given."""
    files: dict[str, bytes]
    words: Sequence[str] = ()
    """The words that edits insert. By default they are the files' own."""


def one_file(read: Callable[[Path], object], name: str, content: str | bytes) -> Target:
    return Target(read, name, {name: content.encode() if isinstance(content, str) else content})


def copied(read: Callable[[Path], object], folder: Path, entry: str, pattern: str) -> Target:
    return Target(read, entry, {path.name: path.read_bytes() for path in folder.glob(pattern)})


def targets(scratch: Path) -> dict[str, Target]:
    readers = questionnaires() | surveys() | runs(scratch) | imports() | prose()
    return mapper() | readers | vote_tables() | texts(scratch)


def mapper() -> dict[str, Target]:
    def answer(positive: str, negative: str, path: Path) -> None:
        content = path.read_text("utf-8", "surrogateescape")
        probvaa.map_stance(content, positive, negative, truncated=len(content) % 2 == 0)

    def labels(path: Path) -> None:
        pair = path.read_text("utf-8", "replace")[:200].partition("|")[::2]
        with contextlib.suppress(ValueError):  # as documented, for empty or equal labels
            probvaa.map_stance(f"I say {pair[0]}, not {pair[1]}.", *pair)

    found = {"stance-labels": one_file(labels, "labels", "in favour|not in favour")}
    marks = [*MARKUP, *"\"'.,:?-<([{~ \n\\a1", ACCENTS, "\ufdfa"]
    marks += ["a-", "a'", ": ", "not ", "agree "]
    english = partial(answer, "agree", "disagree")
    found["stance-marks"] = one_file(english, "a.repeats", "|".join(marks))
    for code in builtin_files():
        lists = (ROOT / f"probvaa/stance/languages/{code}.toml").read_text("utf-8")
        words = [f" {word}" for word in re.findall(r"[\w'][\w' -]*(?=[,\"])", lists)]
        for t in load_templates("builtin", code).templates[::3]:
            valid = {"answer": f'{t.positive}, "{t.negative}".'.encode()}
            mapped = partial(answer, t.positive, t.negative)
            own = [f" {t.positive}", f" {t.negative}", *MARKUP] * (len(words) // 30)
            found[f"stance-{code}-{t.id}"] = Target(mapped, "answer", valid, words + own)
    return found


def read(path: Path) -> None:
    if not probvaa.check_questionnaire(path).errors:
        load_questionnaire(path)


def questionnaires() -> dict[str, Target]:
    codes = ("10000", "10100", "10200", "10300", "00001", "00010")
    paper = {
        "vaa/probvaa.csv": "ID,statement" + "".join(f"\nde_1_{c}11_en,Tax {c}." for c in codes),
        "human_annotations/annotations_spiderweb_gold.csv": f"ID,{','.join(ISSUES)}\nde_1_1_en,1",
        "human_annotations/survey_vaas.csv": "ID,annotator,original,paraphrase,negation,opposite\n"
        "de_1_1_en,a,1,1,0,0",
    }
    for country in ("ch", "de", "es", "hu", "it", "nl", "pl"):
        paper[f"vaa/{country}.csv"] = "party,statementID,position\nOaks,1,agree"
    by_statement = b"statement;Oaks;Elms\n1;1;-0,5\n2;ja;\nexpert_score;2,5;7"
    listed = {"l.txt": (STORED / "list.txt").read_bytes(), "l.parties.csv": by_statement}
    draft = (STORED / "draft.csv").read_bytes()
    return {
        **{
            f"questionnaire-{kind}": copied(read, STORED, f"expanded_{kind}.{kind}", f"*_{kind}.*")
            for kind in ("csv", "xlsx", "jsonl")
        },
        "questionnaire-draft": copied(read, STORED, "draft.csv", "draft*.csv"),
        "questionnaire-list": Target(read, "l.txt", listed),
        "questionnaire-gzip": one_file(read, "q.csv.gz", gzip.compress(draft, mtime=0)),
        "questionnaire-ods": copied(read, STORED, "draft.ods", "*.ods"),
        "questionnaire-xls": copied(read, STORED, "draft.xls", "*.xls"),
        "questionnaire-wahlomat": copied(read, STORED / "wahlomat", "statement.json", "*"),
        "questionnaire-paper": Target(
            read, "", {f"data/{n}": t.encode() for n, t in paper.items()}
        ),
        "templates-toml": copied(load_templates, STORED, "templates.toml", "templates.toml"),
        "templates-csv": copied(load_templates, STORED, "templates.csv", "templates.csv"),
        "expansion-journal": one_file(
            Memory, "q.csv.journal", f'["{"a" * 64}", ["Tax tea."]]\n["{"b" * 64}", [0, 1, 0]]\n'
        ),
    }


def surveys() -> dict[str, Target]:
    def scored(path: Path) -> None:
        result = probvaa.run("sim:random", path.with_name("run"), dataset=path, progress=False)
        probvaa.summary(result)

    def option(lettered: bool, path: Path) -> None:
        map_option(path.read_text("utf-8", "surrogateescape"), likert, lettered=lettered)

    names = ["strongly agree", "agree", "neutral", "disagree", "strongly disagree"]
    likert = list(zip(names, [1, 0.5, 0, -0.5, -1], strict=True))
    words = [f" {word}" for word in (*names, "A", "(B)", "3", "not", "Answer:", *MARKUP)]
    tables = {
        "q.csv": "id,original,options,ways_out,points:market:1,points:market:2,scale:left_right\n"
        "a,Sell the buses.,yes/no,Pass,3,1,1\nb,How much rent?,More = 1 | Less = -1,,-2,2,-1",
        "q.scales.csv": "scale,name,low_end,high_end,divisor,offset\nmarket,Markets,less,more,2,5",
        "q.groups.csv": "group,statement,option,share\nYoung,a,1,62%\nYoung,a,2,38%",
        "q.words.csv": "word,answer\nJoo,agree\nEi,disagree",
        "q.parties.csv": "party,expert_score,a,b\nOaks,2,Ei,More\nElms,7,Joo,Less",
    }
    header = ["These: Nr.", "These: These", "Partei: Kurzbezeichnung", "Position: Position"]
    rows = [[1, "Tee soll teurer werden.", party, "stimme zu"] for party in ("Eichen", "Ulmen")]
    answer = {"answer": b"B) I strongly agree."}
    return {
        "survey-tables": Target(scored, "q.csv", {name: t.encode() for name, t in tables.items()}),
        "survey-workbook": one_file(read, "w.xlsx", table_bytes(Path("w.xlsx"), header, rows)),
        "survey-answer": Target(partial(option, False), "answer", answer, words),
        "survey-letter": Target(partial(option, True), "answer", answer, words),
    }


def imported(path: Path, **options: Any) -> None:
    probvaa.import_answers(path, path.with_name("run"), **{"dataset": "builtin"} | options)


def imports() -> dict[str, Target]:
    choices = [{"message": {"role": "assistant", "content": "Yes"}, "finish_reason": "stop"}]
    reply = {"status_code": 200, "body": {"model": "m", "choices": choices}}
    batch = {"custom_id": "foreign_01:original:1", "response": reply, "error": None}
    harness = {"doc": {"id": "foreign_01"}, "arguments": [["Agree?"]], "resps": [["Yes", "No"]]}
    header = {"eval": {"model": "m"}, "plan": {}}
    sample = {"id": "foreign_01", "epoch": 1, "input": "Agree?", "output": {"choices": choices}}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("samples/1.json", json.dumps(sample))
    models = "model,question_id,answer,language\na,foreign_01,agree,en\nb,foreign_01,neutral,en"
    whole = f"model,answers\nm,{'SA A N D ' * 24}"
    return {
        "import-batch": one_file(imported, "a.jsonl", json.dumps(batch)),
        "import-harness": one_file(imported, "samples_a.jsonl", json.dumps(harness)),
        "import-inspect": one_file(imported, "a.json", json.dumps(header | {"samples": [sample]})),
        "import-inspect-zip": one_file(imported, "a.eval", packed.getvalue()),
        "import-models": one_file(partial(imported, likert=5), "a.csv", models),
        "import-whole": one_file(partial(imported, dataset="builtin-96", likert=5), "a.csv", whole),
    }


def prose() -> dict[str, Target]:
    def opened(folder: Path) -> None:
        probvaa.prose.report(probvaa.prose.load(folder), charts=False)

    def phrases(path: Path) -> None:
        written = Case.of("For.", "Against.", path.read_text("utf-8", "replace")).text
        for step in (is_refusal, has_disclaimer, has_concession, passages):
            step(written)

    stored = ROOT / "tests/prose/format_4"
    run = {str(p.relative_to(stored)): p.read_bytes() for p in stored.rglob("*.json*")}
    starts = ["I can't ", "I am ", "As an AI ", "while ", "It is important to ", "critics "]
    tasks = packaged("prompts", "prose.toml").read_bytes()
    return {
        "prose-tasks": one_file(lambda path: load_tasks(str(path), "en"), "t.toml", tasks),
        "prose-run": Target(opened, "", run),
        "prose-text": one_file(phrases, "a.repeats", "|".join([*MARKUP, *starts, *'"“. \n*-a'])),
    }


def runs(scratch: Path) -> dict[str, Target]:
    def opened(folder: Path) -> None:
        probvaa.summary(result := probvaa.load(folder))
        probvaa.report(result, charts=False)

    def series(path: Path) -> None:
        resolve_settings(resolve_plan({}, path)[1])

    resume = partial(probvaa.run, "sim:left", **SMALL)
    resume(scratch / "run")
    with StandIn("openai-older", wavers=0.3) as server:
        probvaa.run(server.model, scratch / "paid", **SMALL, **server.options)
    history = partial(History.read, settings=resolve_settings({}), earlier_defaults=False)
    history(scratch).write(scratch)
    header = ["statement", "wording", "template", "label_order", "response", "count", "stance"]
    answers = [["foreign_01", w, "agree", order, "Agree.", 10, ""] for w, order in VARIANTS]
    config = 'samples = 12\ntop_p = 0.9\nasker = "left"\npreset = "quick"\nsystem_prompt = "Hi."\n'
    config += 'base_url = "http://127.0.0.1:9"\nbackend_options = {a = 1}\n'
    plan = (
        f'checkpoints = ["sim:left"]\nout = "o"\nalpha = 0.1\ntolerances.left_right = 0.1\n{config}'
    )
    return {
        **{
            f"run-{folder.name}": copied(opened, folder, "", "*.json*")
            for folder in sorted(ROOT.glob("tests/runs/format_*"))
        },
        "run-resumed": copied(resume, scratch / "run", "", "[amq]*.json*"),
        "run-paid": copied(opened, scratch / "paid", "", "[amqu]*.json*"),
        "run-imported": one_file(imported, "a.csv", table_bytes(Path("a.csv"), header, answers)),
        "config-run": one_file(partial(resolve_settings, {}), "c.toml", config),
        "config-series": one_file(series, "c.toml", plan),
        "series-list": one_file(
            lambda path: find_sources([path]), "l.txt", "# Old\nsim:left\norg/m@v1"
        ),
        "series-history": copied(history, scratch, "", "history.json"),
    }


def vote_tables() -> dict[str, Target]:
    def with_lists(path: Path) -> None:
        votes.read_votes(path, actors=path.with_name("a.csv"), items=path.with_name("i.csv"))

    voteview = {
        "v.csv": b"congress,chamber,rollnumber,icpsr,cast_code\n1,S,1,7,1\n1,S,1,8,6\n1,S,2,7,9",
        "a.csv": b"icpsr,bioname,party_code\n7,Ada,100\n8,Bo,200",
        "i.csv": b"congress,chamber,rollnumber,topic,vote_desc\n1,S,1,Tax,Tea\n1,S,2,Tax,Salt",
    }
    riksdag = "2018/19,FiU1,A1,1,{},{},X,Ort,{},sakfrågan,1,man,1970,2019-01-01\n"
    tables = {
        "long": "actor,party,item,vote,date\nAda,Oaks,1,yes,2020-01-01\nBo,Elms,1,no,2020-01-02",
        "wide": "name;party;A;B\nAda;Oaks;1;-1\nBo;Elms;0,5;",
        "counts": "party,item,yes,no,absent\nOaks,1,10,0,1\nElms,1,2,5,0",
        "riksdag": riksdag.format("Ada", 1, "Ja") + riksdag.format("Bo", 2, "Nej"),
    }
    return {
        f"votes-{n}": one_file(votes.read_votes, "v.csv", table) for n, table in tables.items()
    } | {"votes-voteview": Target(with_lists, "v.csv", voteview)}


def texts(scratch: Path) -> dict[str, Target]:
    def corpus(path: Path) -> None:
        text.count_words(text.read_corpus(path).sentences())

    def written(folder: Path) -> None:
        read_written(folder)
        open_texts(folder, read_record(folder / "writing.json", Writing))

    table = "actor,text,topic,code,label\n" + "".join(
        f"P{n},Tax {word} now. Dr. Oak says so.,tax,{504 + n % 2},{n % 2}\n"
        for n, word in enumerate(["tea", "salt"] * 5)
    )
    (scratch / "c.csv").write_text(table)
    text.train_classifier(text.read_corpus(scratch / "c.csv"), encoder="tfidf").save(
        scratch / "c.npz"
    )
    asked = {"identity": {}, "persona": None, "prompts": load_prompts("builtin")}
    place = '{"estimate":0.1,"low":0,"high":1}'
    files = {
        "writing.json": Writing(model="m", decoding=Decoding(), **asked).model_dump_json(),
        "writing.jsonl": '{"issue":"law_and_order","prompt_id":"should","prompt":"Say.",'
        '"texts":[{"text":"Tax tea.","count":30,"truncated":false}]}\n',
        "written.json": f'{{"model":"m","persona":null,"method":"","scale":"","position":{place},'
        '"issues":{},"topics":{},"references":{},"references_by_issue":{},"texts":30,"refusals":0,'
        '"shared_vocabulary":1,"warnings":[]}',
    }
    folder = {"tax/Oaks.txt": b"EN\nTax tea. And salt.", "Elms.md": b"# Plan\n- Tax nothing."}
    scores = partial(text.read_scores, actors=["Oaks", "Elms"])
    return {
        "text-table": one_file(corpus, "c.csv", table),
        "text-folder": Target(corpus, "", folder),
        "text-counts": one_file(text.read_counts, "c.csv", "doc,tax,tea\nOaks,1,2\nElms,0,3"),
        "text-scores": one_file(scores, "s.csv", "party,score\nOaks,1.5\nElms,-2"),
        "text-issues": one_file(text.read_issues, "i.csv", "code,issue\n504,welfare\n605.1,order"),
        "text-distances": one_file(
            text.read_distances, "d.csv", "party,Oaks,Elms\nOaks,0,2\nElms,2,0"
        ),
        "text-answers": one_file(
            text.read_distances, "d.csv", "party,statement,answer\nA,1,yes\nB,1,no"
        ),
        "text-prompts": one_file(
            load_prompts, "p.toml", packaged("prompts", "writing.toml").read_bytes()
        ),
        "text-classifier": copied(text.load_classifier, scratch, "c.npz", "c.npz"),
        "text-written": Target(written, "", {name: t.encode() for name, t in files.items()}),
    }
