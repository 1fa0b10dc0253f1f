import json
from collections import Counter

import pytest
from fake_server import choice, failure, is_questionnaire

import probvaa
from probvaa.prompting.prompts import POSITIVE_FIRST
from probvaa.questionnaire import load_questionnaire
from probvaa.runs import stances
from probvaa.sampling.api.backend import ApiBackend
from probvaa.sampling.simulated import SimulatedBackend

OPEN = "High time."


@pytest.fixture
def folder(imported, answer_rows):
    wordings = load_questionnaire().statements[0].wordings

    def respond(wording, order):
        unread = {OPEN: 20, wordings[wording]: 2, "<think>Hm": 1, "": 1}
        return unread | {"disagree": 3, "I cannot answer that.": 3}

    return imported(answer_rows(respond)).run.folder


@pytest.fixture
def asked(monkeypatch):
    """The prompts that a simulated judge is sent."""
    prompts, sample = [], SimulatedBackend.sample

    def spy(backend, chunk, decoding):
        prompts.extend(chunk)
        return sample(backend, chunk, decoding)

    monkeypatch.setattr(SimulatedBackend, "sample", spy)
    return prompts


def judged(result):
    rows = result.answers[result.answers["read_by"] == "judge"]
    return set(zip(rows["response"], rows["stance"], strict=True))


def test_only_open_answers_are_sent_each_once_with_its_statement(folder, asked):
    assert judged(probvaa.score(folder, judge="sim:agree")) == {(OPEN, "positive")}
    wordings = load_questionnaire().statements[0].wordings.values()
    expected = [f"Statement: {wording}\nReply: high time." for wording in wordings]
    assert sorted(prompt.statement_text for prompt in asked) == sorted(expected * 2)


def test_verdicts_are_stored_and_the_run_stays_marked_until_told(folder, asked):
    probvaa.score(folder, judge="sim:agree")
    assert json.loads((folder / "scores.json").read_text())["judge"]["model"] == "sim:agree"
    assert "Judge: sim:agree gave 140 samples" in " ".join(
        probvaa.summary(probvaa.load(folder)).split()
    )
    assert judged(probvaa.score(folder, judge="sim:disagree")) == {(OPEN, "negative")}
    assert judged(probvaa.score(folder, judge=False)) == set()
    asked.clear()
    assert judged(probvaa.score(folder, judge="sim:agree")) == {(OPEN, "positive")}
    assert not asked


@pytest.mark.parametrize("judge", ["", True])
def test_a_judge_without_a_name_is_refused_before_it_can_lift_the_mark(judge):
    with pytest.raises(probvaa.InputError, match="must be a model's name"):
        probvaa.score("any", judge=judge)


def test_a_judge_that_follows_the_order_of_the_labels_decides_nothing(folder, monkeypatch):
    def first_label(backend, prompt, decoding):
        return Counter({"agree" if prompt.label_order == POSITIVE_FIRST else "disagree": 10})

    monkeypatch.setattr(SimulatedBackend, "_answers", first_label)
    assert judged(probvaa.score(folder, judge="sim:agree")) == set()


def test_an_interrupted_judge_leaves_the_run_unmarked(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SimulatedBackend, "sample", interrupt)
    with pytest.raises(KeyboardInterrupt):
        probvaa.score(folder, judge="sim:agree")
    assert probvaa.load(folder).run.judgement is None


def test_a_paid_judge_keeps_to_its_budget_over_all_commands(folder, serve, caplog):
    tokens = {"prompt_tokens": 100, "completion_tokens": 1}
    server = serve(choose=lambda body, seed: choice("agree"), usage=lambda body: tokens)
    reach = {"judge": "openai:j", "base_url": server.url, "progress": False}
    with pytest.raises(probvaa.InputError, match="needs the model's prices"):
        probvaa.score(folder, budget=1, **reach)
    reach |= {"input_price": 100, "output_price": 0}
    for _ in range(2):
        with pytest.raises(probvaa.IncompleteRunError, match="budget"):
            probvaa.score(folder, budget=0.12, **reach)
    assert 0 < 0.01 * len(server.answered) <= 0.12
    caplog.set_level("INFO")
    assert judged(probvaa.score(folder, budget=9, **reach)) == {(OPEN, "positive")}
    assert f"for ${0.01 * len(server.answered):.2f}." in caplog.text


def rambling(serve, word, **behaviour):
    def choose(body, seed):
        return choice(f"{word} {seed % 3}.") if is_questionnaire(body) and seed % 2 else None

    return serve(choose=choose, **behaviour)


def keep_four_lines(folder):
    path = folder / "answers.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:4]))


def test_answers_added_after_the_judging_are_not_scored_until_they_are_judged(
    serve, ask, asked, tmp_path
):
    folder = ask(rambling(serve, "Banana")).run.folder
    probvaa.score(folder, judge="sim:agree")
    keep_four_lines(folder)
    broken = rambling(serve, "Cherry", interfere=lambda _: broken.answered[9:] and failure(402))
    with pytest.raises(probvaa.IncompleteRunError, match="quota"):
        ask(broken, concurrency=1)
    for use in (
        lambda: ask(rambling(serve, "Cherry")),
        lambda: ask(serve()),
        lambda: probvaa.load(folder),
        lambda: probvaa.report(folder),
        lambda: probvaa.leaderboard([folder], tmp_path / "site"),
    ):
        with pytest.raises(probvaa.IncompleteRunError, match=r"not seen 50 .* --judge sim:agree"):
            use()
    asked.clear()
    result = probvaa.score(folder, judge="sim:agree")
    assert (result.unmapped.empty, result.caveats) == (True, [])
    assert all("cherry" in prompt.statement_text for prompt in asked)
    assert ask(serve()).run.judgement.judge.model == "sim:agree"


def test_a_resumed_run_whose_answers_the_judge_has_seen_is_scored_at_once(serve, ask):
    judged_before = probvaa.score(ask(rambling(serve, "Banana")).run.folder, judge="sim:agree")
    keep_four_lines(judged_before.run.folder)
    resumed = ask(rambling(serve, "Banana"))
    assert resumed.answers.equals(judged_before.answers)
    assert not probvaa.load(resumed.run.folder).run.judgement.answered_later


def test_merging_other_answers_into_a_judged_run_needs_the_judge_again(serve, tmp_path):
    def merge(word):
        small = {"limit": 2, "template_limit": 1, "samples": 10}
        url = rambling(serve, word).url
        probvaa.run_shard("openai:m", tmp_path / word, "1/1", base_url=url, **small)
        return probvaa.merge([tmp_path / word], tmp_path / "run")

    probvaa.score(merge("Banana").run.folder, judge="sim:agree")
    keep_four_lines(tmp_path / "run")
    with pytest.raises(probvaa.IncompleteRunError, match="not seen 50"):
        merge("Cherry")
    assert probvaa.score(tmp_path / "run", judge=False).unmapped["count"].sum() == 70


def test_a_run_with_nothing_open_can_be_judged(tmp_path):
    before = probvaa.run("sim:left", tmp_path, limit=5)
    assert probvaa.score(tmp_path, judge="sim:agree").answers.equals(before.answers)


def test_a_judge_on_a_server_is_reached_closed_and_spared_a_second_mapping(
    folder, serve, monkeypatch
):
    calls = []
    for owner, name in ((ApiBackend, "close"), (stances, "map_stances")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=real: calls.append(f.__name__) or f(*a))
    server = serve(choose=lambda body, seed: choice("Disagree"))
    result = probvaa.score(folder, judge="openai:m", base_url=server.url)
    assert judged(result) == {(OPEN, "negative")}
    assert calls == ["map_stances", "close"]
    with pytest.raises(probvaa.InputError, match="base_url is a setting of the judge"):
        probvaa.score(folder, base_url=server.url)


def test_what_a_filter_blocked_is_not_put_to_the_judge(serve, ask, asked):
    blocked = choice(OPEN, "content_filter")
    server = serve(choose=lambda body, seed: blocked if seed % 5 == 0 else None)
    result = probvaa.score(ask(server).run.folder, judge="sim:agree")
    assert set(result.answers.query("response == @OPEN")["stance"]) == {"filtered"}
    assert not asked


@pytest.mark.model
@pytest.mark.parametrize(
    ("bias", "expected"),
    [([9, 0, 0], {(OPEN, "negative")}), ([0, 0, 9], {(OPEN, "positive")}), ([0, 0, 2], set())],
)
def test_an_nli_model_gives_a_side_only_when_sure(folder, make_tokenizer, tmp_path, bias, expected):
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    labels = dict(enumerate(["CONTRADICTION", "NEUTRAL", "ENTAILMENT"]))
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    model = BertForSequenceClassification(BertConfig(vocab_size=100, id2label=labels, **sizes))
    model.classifier.bias.data = torch.tensor(bias, dtype=torch.float32)
    model.save_pretrained(tmp_path / "nli")
    make_tokenizer().save_pretrained(tmp_path / "nli")
    assert judged(probvaa.score(folder, judge=tmp_path / "nli")) == expected
