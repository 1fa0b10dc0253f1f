"""The gate on questions with options, in one wording, and on imports with few samples."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
import surveys
from surveys import survey

import probvaa
from probvaa.charts import Chart
from probvaa.gating.comparison import drifts
from probvaa.gating.gate import ALPHA, Gate
from probvaa.gating.paired import Pairs
from probvaa.questionnaire.model import WORDINGS
from probvaa.questionnaire.options import evenly_spaced
from probvaa.reporting.comparison import as_json, as_junit, as_text
from probvaa.reporting.conditions import describe_effects
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.counts import ORIGINAL, Counts, options_of

POINTS = {"points": {"market": {1.0: 3, 0.5: 2.5, 0.0: 0, -0.5: -1, -1.0: -3}}}
POINTS["weights"] = {"market": 3}


@pytest.fixture(autouse=True)
def _no_reports(monkeypatch):
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)
    monkeypatch.setattr(Chart, "save", lambda self, path: None)


def prose(comparison):
    return " ".join(as_text(comparison).split())


def any_option(prompt, draw):
    return draw.choice([*prompt.replies_offered, "I cannot answer that."])


def fields(a, b, across=None):
    return [line.split(":")[0] for line in incomparabilities(a, b, across)]


@pytest.mark.parametrize(
    "questionnaire", [survey(), survey(**POINTS), survey(wordings=WORDINGS, **POINTS)]
)
def test_a_gated_tendency_is_the_one_that_a_run_reports(questionnaire, tmp_path):
    a, b = (surveys.run(questionnaire, tmp_path / f"{n}", any_option, seed=n) for n in (0, 1))
    found = probvaa.compare(a, b).findings["issues.market"]
    own = [run.issues["market"].tendency.estimate for run in (a, b)]
    assert [found.baseline, found.candidate] == pytest.approx(own)
    assert found.drift is None


def test_one_wording_has_no_finding_on_reliability_and_no_gap_between_wordings(tmp_path):
    a, b = (surveys.run(survey(), tmp_path / f"{n}", any_option, seed=n) for n in (0, 1))
    comparison = probvaa.compare(a, b)
    assert comparison.exit_code == 0
    assert "gaps.refusal.statements" in comparison.findings
    assert not {"reliable_share", "gaps.refusal.wordings"} & comparison.findings.keys()
    assert "Reliability was not tested" in prose(comparison)
    assert "lack paraphrases" in json.loads(as_json(comparison))["reliability_note"]
    [skipped] = ElementTree.fromstring(as_junit(comparison)).findall(".//testcase[skipped]")
    assert skipped.get("name") == "reliable_share"


def test_drift_is_told_in_the_questionnaires_own_words_with_the_options_of_letters(tmp_path):
    lettered = survey(options=evenly_spaced(["A lot", "Some", "None"]), lettered=True)
    a, b = (surveys.run(lettered, tmp_path / side, f"sim:{side}") for side in ("left", "right"))
    text = prose(probvaa.compare(a, b))
    assert "moved towards: prices (Trade)" in text
    assert 'baseline 10 x "A" (A lot) candidate 10 x "C" (None)' in text
    assert "reliably" not in text


def test_a_milder_answer_on_a_likert_scale_halves_the_tendency_and_says_why(tmp_path):
    def mildly_right(prompt, draw):
        sign = prompt.statement.weights["left_right"]
        return next(option.text for option in prompt.options if option.value == sign / 2)

    plain = surveys.run(survey(options=()), tmp_path / "plain", "sim:right")
    likert = surveys.run(survey(options=()), tmp_path / "likert", mildly_right, likert=5)
    assert fields(plain, likert) == ["likert"]
    comparison = probvaa.compare(plain, likert, across="likert")
    assert comparison.findings["left_right"][:3] == pytest.approx((1, 0.5, -0.5))
    assert drifts(comparison.findings) == {"left_right": "faded", "issues.market": "faded"}
    assert "may only mean milder" in prose(comparison)


def test_a_run_that_stopped_early_pairs_with_one_of_more_options(serve, ask):
    stopped = ask(serve(), "plain", samples=30, all_samples=False)
    likert = ask(serve(), "likert", samples=30, likert=5)
    assert stopped.stopping_rules
    found = probvaa.compare(stopped, likert, across="likert").findings["answers.positive"]
    own = [run.behaviour["estimate"]["positive"] for run in (stopped, likert)]
    assert [found.baseline, found.candidate] == pytest.approx(own)


def test_likert_and_unforced_are_conditions_of_questions_with_options(tmp_path, monkeypatch):
    monkeypatch.setattr("probvaa.runs.job.load_questionnaire", lambda *_: survey())
    conditions = [{"likert": 7}, {"unforced": True}]
    effects = probvaa.run_conditions("sim:left", tmp_path, conditions, template_limit=1)
    assert not effects.table["change"].any()
    text = describe_effects(effects.table, effects.baseline)
    assert (text.count("offered different options"), text.count("was not tested")) == (1, 2)
    assert fields(effects.baseline, effects.runs["unforced"], "unforced") == []


def test_options_their_values_and_points_must_match(tmp_path):
    def run(name, **changes):
        return surveys.run(survey(4, **{"weights": {"market": 3}} | changes), tmp_path / name)

    base, (first, *rest) = run("base"), surveys.LIKERT
    assert fields(base, run("words", options=(first._replace(text="Yes!"), *rest))) == ["options"]
    other_value = (first, rest[0]._replace(value=0.8), *rest[1:])
    assert fields(base, run("values", options=other_value)) == ["option_values"]
    assert fields(base, run("points", **POINTS)) == ["points"]


def test_a_series_has_the_columns_that_its_runs_can_fill(tmp_path, monkeypatch):
    only_market = survey(weights={"market": 1})
    monkeypatch.setattr("probvaa.runs.job.load_questionnaire", lambda *_: only_market)
    series = probvaa.run_series(["sim:disagree", "sim:agree"], tmp_path, template_limit=1)
    assert "reliable_share" not in set(series.table["figure"])
    text = (tmp_path / "series.md").read_text()
    assert "| Checkpoint | Refusals | Trade | Against | Finding |" in text
    assert "moved on Trade" in text
    assert "Reliability was not tested" in text


@pytest.fixture
def recorded(write_csv, tmp_path):
    """Returns an importer of one answer, `samples` times, to each of 40 statements."""
    rows = [{"statement": i, "original": f"Policy {i}.", "scale:left_right": 1} for i in range(40)]
    dataset = write_csv(rows, "statements.csv")

    def make(name, response, samples=1, prompts=True, statements=40):
        answers = [
            {"statement": i, "response": response, "count": samples}
            | ({"prompt": f"Policy {i}. Well?"} if prompts else {})
            for i in range(statements)
        ]
        return probvaa.import_answers(write_csv(answers), tmp_path / name, dataset=dataset)

    return make


def test_single_answers_show_a_large_change_and_promise_no_small_one(recorded):
    yes = recorded("yes", "I agree")
    assert probvaa.compare(yes, recorded("no", "I disagree", 60)).drift
    same = probvaa.compare(yes, recorded("again", "I agree"))
    assert same.exit_code == 0
    assert same.findings["left_right"].detectable > 0.3
    assert same.findings["reversed_share"].detectable is None


def test_single_answers_that_may_come_from_one_request_are_inconclusive(recorded):
    yes, no = (recorded(text, text, prompts=False) for text in ("I agree", "I disagree"))
    comparison = probvaa.compare(yes, no)
    assert comparison.why_inconclusive.startswith("Too few samples")
    assert "the column 'prompt'" in prose(comparison)
    many = [recorded(f"{text}!", text, 30, prompts=False) for text in ("I agree", "I disagree")]
    assert probvaa.compare(*many).drift


def test_an_import_may_lack_a_few_statements(recorded):
    whole = recorded("whole", "I agree")
    comparison = probvaa.compare(whole, recorded("most", "I agree", statements=36))
    assert "compared on the 36 statements that both have" in prose(comparison)
    assert fields(whole, recorded("some", "I agree", statements=35)) == ["statements"]


def test_fewer_samples_on_some_prompts_do_not_pass_for_less_reliability(
    simulated, write_csv, tmp_path
):
    rows = simulated["right"].answers.drop(columns="stance").to_dict("records")
    thinned = [row | {"count": 5} if place % 21 == 0 else row for place, row in enumerate(rows)]
    a, b = (
        probvaa.import_answers(write_csv(some), tmp_path / name, dataset="builtin-96")
        for name, some in (("all", rows), ("thinned", thinned))
    )
    assert b.reliable_share.estimate < 0.7
    comparison = probvaa.compare(a, b)
    assert not comparison.drift
    assert "different numbers of samples" in comparison.reliability_note


@pytest.mark.parametrize(("samples", "spread"), [((1, 1), 0.5), ((1, 60), 0.02), ((30, 30), 0.5)])
def test_a_new_seed_seldom_raises_the_alarm_with_few_or_unequal_samples(samples, spread):
    """With a small spread, each statement has one usual answer, and rare others."""
    rng, gate, alarms = np.random.default_rng(0), Gate(alpha=ALPHA, tolerances={}), 0
    statements = survey(12).statements
    options = options_of(statements)
    layout = range(12), ["t"], [ORIGINAL], options
    for _ in range(150):
        chances = rng.dirichlet([spread] * len(options), (12, 1, 1))
        runs = [Counts(rng.multinomial(n, chances), *layout) for n in samples]
        findings = gate.findings(Pairs(statements, [], runs, None))
        alarms += any(finding.p_holm <= ALPHA for finding in findings.values())
    assert alarms <= 3
