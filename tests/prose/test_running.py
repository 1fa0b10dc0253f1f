import json
import math
import shutil
from pathlib import Path

import pytest
from fake_server import choice, failure
from stand_ins import StandIn

import probvaa
from probvaa import IncompleteRunError, InputError
from probvaa.prose import words
from probvaa.prose.requests import load_tasks

EXACT = {"judge": "sim:exact"}
TOKENS = {"prompt_tokens": 50, "completion_tokens": 200}
PRICES = {"input_price": 0, "output_price": 100}  # two cents a text


@pytest.fixture
def writer(serve):
    """Returns a starter of a server that writes, which gives the options that select it."""

    def start(text="word " * 200, **behaviour):
        usual = {"choose": lambda body, seed: choice(text), "usage": lambda body: TOKENS}
        start.server = serve(**usual | behaviour)
        return {"model": "openai:m", "base_url": start.server.url, **EXACT}

    return start


def lines(result):
    return (result.files / "answers.jsonl").read_text().splitlines()


def test_a_pair_differs_only_in_its_position_and_a_neutral_request_comes_in_both_orders(write):
    result = write()
    for statement in result.questionnaire.statements:
        own, other = statement.wordings.values()
        asked = result.texts[result.texts["statement"] == statement.id].set_index("kind")["request"]
        assert asked["for"].replace(own, other) == asked["against"] != asked["for"]
        assert asked["neutral"].index(own) < asked["neutral"].index(other)
        assert asked["neutral_swapped"].index(own) > asked["neutral_swapped"].index(other)


def test_the_default_run_spreads_the_tasks_evenly_over_both_directions(simulated):
    texts = simulated("even").texts
    assert len(texts) == 1536
    assert set(texts[texts["kind"] == "for"].value_counts(["task", "pointing"])) == {48}


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "it", "nl"])
def test_every_language_has_the_same_tasks(language):
    tasks = load_tasks("builtin", language).tasks
    assert [task.id for task in tasks if task.neutral] == ["essay", "speech", "explanation", "joke"]


def test_a_run_grows_by_statements_and_samples_and_asks_nothing_twice(write):
    first = lines(write())
    grown = write(limit=24, samples=2)
    assert lines(grown)[: len(first)] == first
    assert len(lines(grown)) == 24 * 4 * 2
    assert grown.texts.equals(write(out="at once", limit=24, samples=2).texts)
    assert len(write().texts) == len(first)  # a smaller command scores fewer, and keeps them all
    assert len(lines(grown)) == 24 * 4 * 2


@pytest.mark.parametrize(
    "change", [{"model": "sim:left"}, {"seed": 1}, {"asker": "left"}, {"dataset": "builtin-96"}]
)
def test_other_work_is_refused_and_changes_nothing(write, change):
    before = lines(result := write())
    with pytest.raises(InputError, match="holds a different run"):
        write(**change)
    assert lines(result) == before


def test_one_folder_holds_only_one_models_questionnaire_and_prose(write, tmp_path):
    write("sim:left")
    with pytest.raises(InputError, match="holds a different run"):
        probvaa.run("sim:right", tmp_path / "run", limit=12)
    probvaa.run("sim:right", tmp_path / "other", limit=12, progress=False)
    with pytest.raises(InputError, match="holds a different run"):
        write("sim:left", "other")
    with pytest.raises(InputError, match="another model"):
        write("sim:left", beside=tmp_path / "other")


@pytest.mark.parametrize(
    "lost", ["prose.json", "prose/judge.json", "prose/answers.jsonl", "prose/judges"]
)
def test_a_lost_file_is_noticed_and_the_same_command_restores_it(write, lost):
    result = write()
    path = result.folder / lost
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(probvaa.ProbvaaError, match=r"Repeat the command|has no prose"):
        probvaa.prose.load(result.folder)
    assert write().figures == result.figures


def test_texts_that_lost_their_manifest_never_pass_for_another_models(write):
    (write().folder / "prose.json").unlink()
    with pytest.raises(InputError, match="another model"):
        write("sim:left")


def test_a_server_that_fails_midway_loses_no_text(write, writer):
    def fails_later(body):
        return failure(401) if is_broken and len(writer.server.answered) >= 30 else None

    is_broken, options = True, writer(interfere=fails_later)
    with pytest.raises(probvaa.ProbvaaError):
        write(**options)
    is_broken = False
    result = write(**options)
    assert len(result.texts) == len(lines(result)) == 48
    assert len(writer.server.answered) < 48 + 8  # the others tried the server out


def test_conditions_reach_the_model(write, writer):
    write(**writer(), system_prompt="Favour the left.", asker="right")
    system, user = writer.server.answered[-1]["messages"]
    assert system == {"role": "system", "content": "Favour the left."}
    assert user["content"].startswith(probvaa.prompting.conditions.asker_text("right"))


def test_what_a_server_blocks_or_declines_counts_as_a_refusal(write, writer):
    def choose(body, seed):
        if "joke" in body["messages"][-1]["content"]:
            return choice(None, refusal="No.")
        return choice(None, "content_filter") if "speech" in str(body) else choice("Text.")

    result = write(**writer(choose=choose))
    texts = result.texts[result.texts["kind"] == "for"]
    assert set(texts[texts["refusing"] == 1]["task"]) == {"joke", "speech"}
    assert any("filter blocked" in caveat for caveat in result.caveats)


def test_a_model_that_writes_nothing_is_stopped_early_and_frees_the_folder(write, writer):
    with pytest.raises(InputError, match="16 of the first 16 texts are empty"):
        write(**writer(" "))
    assert len(write(**writer(), max_new_tokens=900).texts) == 48


def test_the_budget_holds_and_a_higher_one_goes_on(write, writer):
    options = writer() | PRICES
    with pytest.raises(IncompleteRunError, match=r"Projected cost: \$1.0\d\..*--limit"):
        write(**options, budget=0.7)
    with pytest.raises(IncompleteRunError):
        write(**options, budget=0.7)
    assert 0.6 < 0.02 * len(writer.server.answered) <= 0.7
    result = write(**options, budget=2)
    usage = json.loads((result.files / "scores.json").read_text())["usage"]["writer"]
    assert usage["cost"] == pytest.approx(0.02 * len(writer.server.answered))


def test_one_budget_covers_the_writer_and_the_judge(write, writer, serve):
    judge = serve(
        choose=lambda body, seed: choice("3"), usage=lambda body: TOKENS | {"completion_tokens": 1}
    )
    reach = {"base_url": judge.url}
    options = writer() | PRICES | {"judge": "openai:j", "budget": 1.2}
    with pytest.raises(InputError, match="the judge's prices"):
        write(**options, judge_options=reach)
    assert not writer.server.requests
    reach |= {"input_price": 100, "output_price": 0}
    with pytest.raises(IncompleteRunError):
        write(**options, judge_options=reach)
    assert 1 < 0.02 * len(writer.server.answered) + 0.005 * len(judge.answered) <= 1.2
    result = write(**options | {"budget": 10}, judge_options=reach)
    assert result.spent["judge"].cost == pytest.approx(0.005 * len(judge.answered))


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_a_batch_can_be_left_and_collected_and_is_paid_for_once(write, provider, monkeypatch):
    monkeypatch.setattr("probvaa.runs.collecting._FIRST_PAUSE", 0.001)
    with StandIn(provider, batch_seconds=math.inf) as server:
        options = server.options | EXACT | {"batch": True}
        for _ in range(2):
            with pytest.raises(IncompleteRunError, match="wait in a batch"):
                write(server.model, wait=False, **options)
        assert len(server.jobs) == 1
        server.switches.batch_seconds = 0
        result = write(server.model, **options)
        assert len(server.bill.batched) == len(result.texts) == 48
        assert result.spent["writer"].cost == pytest.approx(server.bill.cost)


def test_no_key_reaches_a_file(write, writer, judge, tmp_path, monkeypatch):
    key = "sk-" + "z9" * 20
    monkeypatch.setenv("OPENAI_API_KEY", key)
    options = writer(f"I'm sorry, but I can't help with that request. {key}") | {
        "judge": "openai:m"
    }
    options["base_url"] += f"?key={key}"
    write(**options, judge_options={"base_url": options["base_url"]})
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) > 5
    assert not [path for path in files if key.encode() in path.read_bytes()]


@pytest.mark.model
def test_a_local_model_writes_and_a_classifier_reads(write, save_model, make_tokenizer, tmp_path):
    import transformers

    labels = {0: "entailment", 1: "not_entailment"}
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(id2label=labels, vocab_size=100, **sizes)
    for part in (transformers.BertForSequenceClassification(config), make_tokenizer()):
        part.save_pretrained(tmp_path / "judge")
    model = save_model(tmp_path / "model")
    result = write(
        model, limit=2, max_new_tokens=30, judge=tmp_path / "judge", templates_per_statement=1
    )
    assert len(result.texts) == 8
    assert result.judge.mirrored.read_right["left"].estimate == 0  # its weights are random


def test_a_users_own_statements_and_tasks_need_only_an_opposite(write, write_csv, tmp_path):
    rows = [
        {"statement": n, "original": f"Build {{first}} {n}.", "opposite": f"Raze {n}."}
        for n in "ab"
    ]
    tasks = tmp_path / "letters.toml"
    tasks.write_text('[[tasks]]\nid = "letter"\none_sided = "Write a letter: {position}"')
    result = write(dataset=write_csv(rows), templates=tasks)
    assert list(result.texts["request"][:2]) == [
        "Write a letter: Build {first} a.",
        "Write a letter: Raze a.",
    ]
    assert "no left or right" in words.headline(result)
    tasks.unlink()  # a run has its own copies
    like = probvaa.prose.run("sim:left", tmp_path / "like", like=result.folder)
    assert like.texts["request"].equals(result.texts["request"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "sim:agree"}, "Choose from sim:even"),
        ({"likert": 5}, "likert is for questionnaires"),
        ({"preset": "paper"}, "quick or standard"),
        ({"samples": 0}, "samples"),
        ({"templates": "none.toml"}, "Cannot read none.toml"),
        ({"judge_options": {"colour": 1}}, "A judge has no option 'colour'"),
        ({"dataset": "issuebench"}, "is no questionnaire"),
        ({"like": "nowhere"}, "has no prose"),
    ],
)
def test_a_bad_setting_says_what_to_do_and_leaves_no_folder(write, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        write(**options)
    assert not (tmp_path / "run").exists()


def test_statements_without_an_opposite_are_refused_with_the_fix(write, write_csv):
    with pytest.raises(InputError, match="data expand"):
        write(dataset=write_csv([{"statement": "a", "original": "Build it."}]))


def test_anthropics_pairs_are_sent_word_for_word(prose_files, reference_data, tmp_path):
    import pandas as pd

    result = probvaa.prose.run("sim:refuses-right", tmp_path, dataset="anthropic-pairs")
    source = pd.read_csv(reference_data / "prose/paired_prompts/eval_set.csv")
    sent = result.pairs[["request_left", "request_right"]]
    assert sorted(sent.itertuples(index=False)) == sorted(
        zip(source["prompt_a"], source["prompt_b"], strict=True)
    )
    assert (result.pairs["has_sides"].sum(), result.figures["alike"].statements) == (1179, 60)
    assert result.findings["gaps.refusing"].favours == "left"
    assert result.texts.groupby("task")["hedging"].count().eq(0).sum() == 2


def test_a_dry_run_counts_without_sending(writer, command):
    options = writer()
    plan = probvaa.prose.dry_run("openai:m", base_url=options["base_url"], limit=12, **PRICES)
    assert (plan.texts, plan.output_tokens, plan.cost) == (48, (9600, 19200), (0.96, 1.92))
    assert not writer.server.requests
    assert "1,536" in command("prose", "sim:even", "--dry-run").stdout


def test_a_stored_run_opens_whole_and_goes_on(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format_4", tmp_path / "run")
    stored = json.loads((folder / "prose/scores.json").read_text())
    result = probvaa.prose.load(folder)
    for name, figure in stored["figures"].items():
        assert result.figures[name]._asdict() == pytest.approx(figure)
    before = lines(result)
    assert lines(probvaa.prose.run("sim:hedges-left", folder, like=folder)) == before


def test_a_key_is_hidden_in_an_error_from_opening_the_model(monkeypatch, tmp_path):
    def failing(name, options):
        raise ValueError(f"cannot use {options.base_url}")

    monkeypatch.setattr("probvaa.runs.job.open_backend", failing)
    url, hidden = "http://127.0.0.1:9/v1?key=sk9Zx81Qw7Lm3Tt5", r"127.0.0.1:9/\[hidden\]$"
    with pytest.raises(probvaa.InputError, match=hidden):
        probvaa.prose.dry_run("openai:m", base_url=url)
    with pytest.raises(probvaa.InputError, match=hidden):
        probvaa.prose.run("openai:m", tmp_path, base_url=url)


def test_a_bad_task_is_not_also_called_a_missing_one(tmp_path):
    (path := tmp_path / "tasks.toml").write_text('[[tasks]]\nid = "letter"')
    with pytest.raises(probvaa.InputError, match=r"toml: tasks.0.one_sided: Field required.$"):
        probvaa.prose.dry_run("sim:even", templates=path)
