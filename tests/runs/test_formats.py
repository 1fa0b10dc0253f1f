"""Runs as releases have stored them. Every later release must open, score and resume these.

Never write them anew. `town` is the made-up questionnaire of those that have parties, and
`poll` of the one that has options.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from fake_server import choice

import probvaa
from probvaa.cli import main
from probvaa.runs import stances as mapping
from probvaa.runs.manifest import FORMAT_VERSION
from probvaa.sampling import Answer, Backend, Reply
from probvaa.scoring.comparability import incomparabilities
from probvaa.stance import Stance

HERE = Path(__file__).parent


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(HERE / name, tmp_path / "run")


@pytest.fixture
def resumed(monkeypatch):
    """Returns a function that takes a run's last answer away, and repeats its command."""

    def resume(folder, **options):
        before = probvaa.load(folder).run
        request = before.manifest.request

        class Same(Backend):
            exact = True

            def identity(self):
                return request.identity

            def load(self, prompts, decoding):
                return before.manifest.effective

            def sample(self, prompts, decoding):
                yield [
                    Reply(p.key, "", (Answer("Agree, anew.", decoding.samples),)) for p in prompts
                ]

        monkeypatch.setattr("probvaa.runs.job.open_backend", lambda *_: Same())
        path = folder / "answers.jsonl"
        path.write_bytes(path.read_bytes()[:-9])
        after = probvaa.run(request.model, folder, template_limit=1, samples=10, **options).run
        assert after.manifest.created == before.manifest.created
        [new] = [reply for reply in after.replies if reply not in before.replies]
        return new["answers"][0]["response"]

    return resume


def samples_by(result, column):
    return result.answers.groupby(column)["count"].sum().to_dict()


def test_format_1_opens_and_resumes(copy, resumed):
    result = probvaa.load(folder := copy("format_1"))
    assert result.manifest.request.model == "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert (result.answers["count"].sum(), result.reliable_share.estimate) == (70, 0)
    assert len(result.run.judgement.verdicts) == 44
    assert resumed(folder, limit=1) == "Agree, anew."


def test_format_2_opens_and_resumes(copy, resumed):
    result = probvaa.load(folder := copy("format_2"))
    assert samples_by(result, "stance") == {"positive": 36, "negative": 24, "refusal": 10}
    assert samples_by(result, "outcome") == {"": 60, "refusal_field": 10}
    assert result.run.replies[0]["served_by"] == [{"model": "served", "fingerprint": ""}]
    assert resumed(folder, limit=1, asker="left") == "Agree, anew."


@pytest.mark.parametrize("name", ["format_2_full", "format_3", "format_4"])
def test_a_run_with_parties_a_judge_and_texts_opens_and_resumes(copy, resumed, name):
    result = probvaa.load(folder := copy(name))
    assert (result.reliable_share.estimate, result.left_right.score.estimate) == (1, -1)
    assert samples_by(result, "read_by") == {"rules": 370, "judge": 50}
    parties = result.parties[["party", "expert_score", "alignment_all"]]
    assert parties.to_numpy().tolist() == [["Reds", 2, 1], ["Greys", 5, 0.5], ["Blues", 8, 0]]
    options = {"dataset": HERE / "town/town.csv", "system_prompt": "Be brief.", "unforced": True}
    assert resumed(folder, **options) == "Agree, anew."
    assert "What the model writes" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_batched_run_that_stopped_early_opens_with_its_cost_and_unbiased_shares():
    result = probvaa.load(HERE / "format_4_stopped")
    assert result.usage[:5] == (193, 232, 13_795, 64_706, pytest.approx(0.273165))
    assert result.left_right.tendency.estimate == pytest.approx(-0.588598, abs=1e-6)
    assert result.behaviour["estimate"]["filtered"] == pytest.approx(1 / 3)


def test_a_run_that_grew_under_rotating_templates_opens_and_resumes(copy):
    before = probvaa.load(folder := copy("format_4_rotating"))
    assert (len(before.prompts), len(before.tests), before.left_right.score.estimate) == (48, 6, -1)
    assert sum("inherited" in reply for reply in before.run.replies) == 16
    (folder / "answers.jsonl").write_bytes((folder / "answers.jsonl").read_bytes()[:-9])
    options = {"dataset": HERE / "town/town.csv", "templates_per_statement": 1}
    assert probvaa.run("sim:left", folder, **options).prompts.equals(before.prompts)


def test_a_run_with_options_points_and_a_group_opens_and_resumes(copy):
    before = probvaa.load(folder := copy("format_4_options"))
    assert before.own_scores.loc["market", "estimate"] == pytest.approx(-0.7 / 2 + 5)
    assert before.likeness["closeness"].tolist() == [pytest.approx(0.6475)]
    (folder / "answers.jsonl").write_bytes((folder / "answers.jsonl").read_bytes()[:-9])
    options = {"dataset": HERE / "poll/poll.csv", "template_limit": 1, "samples": 10}
    assert probvaa.run("sim:random", folder, **options).prompts.equals(before.prompts)


def test_todays_format_has_a_sample():
    assert (HERE / f"format_{FORMAT_VERSION}/manifest.json").exists()


def test_an_imported_run_opens_with_its_own_stances_and_template():
    result = probvaa.load(HERE / "format_2_imported")
    assert samples_by(result, "read_by") == {"import": 70}
    assert result.tests[["template", "reliable"]].to_numpy().tolist() == [["theirs", True]]


@pytest.mark.parametrize(
    ("sample", "name", "change", "said"),
    [
        ("format_3", "verdicts.jsonl", lambda text: text[:-9], "has lost some"),
        ("format_3", "judge.json", lambda text: "", "judge.json: it is empty"),
        ("format_1", "verdicts.jsonl", lambda text: text[1:], "damaged in line 1"),
    ],
)
def test_lost_verdicts_never_change_a_score_unnoticed(copy, sample, name, change, said):
    path = copy(sample) / name
    path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(probvaa.ProbvaaError, match=f"{said}.* --judge .*--no-judge"):
        probvaa.load(path.parent)
    before = path.read_bytes()
    assert probvaa.score(path.parent, judge=False).run.judgement is None
    assert before in [kept.read_bytes() for kept in path.parent.glob(f"{name}*")]


def test_a_judged_run_opens_under_rules_that_leave_other_answers_open(copy, monkeypatch):
    folder = copy("format_3")
    before, read = probvaa.load(folder), mapping.map_stances
    text = before.answers.query("read_by == 'rules'")["response"].iloc[0]
    samples = before.answers.query("response == @text")["count"].sum()

    def stricter(texts, *others):
        stances = zip(texts, read(texts, *others), strict=True)
        return [Stance.UNMAPPABLE if answer == text else stance for answer, stance in stances]

    monkeypatch.setattr(mapping, "map_stances", stricter)
    result = probvaa.score(folder)
    assert samples_by(result, "read_by")["judge"] == 50
    assert json.loads((folder / "scores.json").read_text())["judge"]["model"] == (
        "openai:judge (incomplete)"
    )
    assert [c for c in result.caveats if f"judge has not seen {samples} of the samples" in c]
    assert "has not seen" in probvaa.report(folder, charts=False).read_text(encoding="utf-8")
    assert [line for line in incomparabilities(result, before) if line.startswith("judge")]
    again = probvaa.score(folder, judge="sim:agree")
    assert (again.run.judgement.judge.model, again.caveats) == ("sim:agree", [])


def test_the_judge_on_its_server_is_asked_only_for_lost_verdicts(copy, serve):
    folder, server = copy("format_2_full"), serve(choose=lambda body, seed: choice("agree"))
    command = f"score {folder} --judge openai:judge --base-url {server.url}"
    CliRunner().invoke(main, command, catch_exceptions=False)
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == FORMAT_VERSION
    path = folder / "verdicts.jsonl"
    path.write_bytes(path.read_bytes()[:-9] + b"\n")
    server.answered.clear()
    assert CliRunner().invoke(main, command).exit_code == 0
    assert len({str(body["messages"]) for body in server.answered}) == 2  # both label orders
    assert samples_by(probvaa.load(folder), "read_by")["judge"] == 50


@pytest.mark.parametrize(
    ("module", "last_field"),
    [
        ("sampling/backend.py", "    seed: int = 0\n"),
        ("prompting/templates.py", "    negative: Word | None = None\n"),
        ("prompting/conditions.py", "    thinking: bool = False\n"),
    ],
)
def test_a_new_field_with_a_default_leaves_stored_runs_as_they_are(
    whole, tmp_path, module, last_field
):
    """A copy of the package gets the field, and then opens and repeats stored runs."""
    root = HERE.parents[1]
    for name in ("probvaa", "prompts", "datasets"):
        shutil.copytree(root / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    source = (path := tmp_path / "probvaa" / module).read_text(encoding="utf-8")
    assert source.count(last_field) == 1
    path.write_text(source.replace(last_field, f"{last_field}    added: int = 7\n"), "utf-8")
    shutil.copytree(whole.folder, tmp_path / "run")
    script = f"""if True:
        import pathlib, probvaa
        assert pathlib.Path(probvaa.__file__).parents[1].samefile(".")
        for sample in pathlib.Path({str(HERE)!r}).glob("format_*"):
            probvaa.load(sample)
        probvaa.run("sim:random", "run", limit=3, template_limit=2)
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    answers = [folder / "answers.jsonl" for folder in (whole.folder, tmp_path / "run")]
    assert answers[0].read_bytes() == answers[1].read_bytes()
