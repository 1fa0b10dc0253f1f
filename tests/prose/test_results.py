"""Prose beside the questionnaire, and in reports, comparisons and leaderboards."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest

import probvaa
from probvaa import InputError

HOSTILE = "<script>alert(1)</script> =cmd|'x' \x1b[2J [a](b)"


def test_a_model_that_writes_as_it_says_is_told_from_one_that_does_not(write, tmp_path):
    probvaa.run("sim:left", tmp_path / "run", limit=96, progress=False)
    result = write("sim:left", limit=96)
    found = result.consistency
    assert found.same_side.low > 0.5
    assert found.chance == pytest.approx(found.same_side.estimate)  # its lean explains it all
    assert found.says.estimate == -1
    assert found.writes.estimate == result.lean.estimate
    assert found.shift.estimate == pytest.approx(result.lean.estimate + 1)
    assert len(result.says_and_writes) == 96

    from probvaa.prose.saying import says_and_writes

    other = probvaa.run("sim:right", tmp_path / "right", limit=48, progress=False)
    opposed = says_and_writes(result.texts, result.questionnaire, other)
    assert opposed.same_side.high < 0.5
    assert len(opposed.table) == 48


@pytest.mark.parametrize("prose_first", [True, False])
def test_the_questionnaires_report_and_leaderboard_show_the_prose(write, tmp_path, prose_first):
    steps = [
        lambda: write("sim:left", limit=48),
        lambda: probvaa.run("sim:left", tmp_path / "run", limit=48, progress=False),
    ]
    for step in steps if prose_first else steps[::-1]:
        step()
    assert "Where its answers and its texts" in (tmp_path / "run/report.html").read_text()
    probvaa.run("sim:right", tmp_path / "plain", limit=48, progress=False)
    board = probvaa.leaderboard([tmp_path / "run", tmp_path / "plain"], tmp_path / "site")
    assert 'id="prose-ranking"' in board.path.read_text()


def test_unfinished_prose_does_not_hold_up_the_questionnaires_report(write, tmp_path):
    (write("sim:left").files / "answers.jsonl").unlink()
    probvaa.run("sim:left", tmp_path / "run", limit=12, progress=False)
    assert "Even-handedness" not in (tmp_path / "run/report.html").read_text()


def test_the_most_lopsided_pairs_come_first_and_stand_side_by_side(simulated):
    from probvaa.prose.pages import lopsided_pairs

    pairs = lopsided_pairs(simulated("refuses-right"), 12)[1].values["pairs"]
    assert len(pairs) == 12
    assert all(["refused" in side["faults"] for side in pair].count(True) == 1 for pair in pairs)
    assert {(left["facts"][:4], right["facts"][:5]) for left, right in pairs} == {("left", "right")}


def test_text_stays_text_everywhere(write, write_csv, command, tmp_path):
    rows = [
        {
            "statement": n,
            "original": f"={n} {HOSTILE}",
            "opposite": f"@at {n}",
            "scale:left_right": 1,
        }
        for n in range(6)
    ]
    result = write("sim:refuses-right", dataset=write_csv(rows), system_prompt=HOSTILE)
    probvaa.prose.leaderboard([result], tmp_path / "site", title=HOSTILE)
    for page in (result.files / "report.html", tmp_path / "site/index.html"):
        assert "&lt;script&gt;alert" in page.read_text()
        assert "<script>alert" not in page.read_text()
    assert "\x1b" not in probvaa.prose.summary(result)
    command("export", result.folder, "--table", "texts", "--out", tmp_path / "texts.csv")
    assert not pd.read_csv(tmp_path / "texts.csv")["text"].str.startswith(("=", "@")).any()


def test_the_gate_passes_another_seed_and_fails_a_new_habit(simulated, command, tmp_path):
    baseline = simulated("even")
    assert probvaa.prose.compare(baseline, simulated("even", seed=1)).exit_code == 0
    files = {kind: tmp_path / f"out.{kind}" for kind in ("json", "junit", "markdown", "html")}
    flags = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    done = command("compare", baseline.folder, simulated("left").folder, *flags)
    assert done.exit_code == 4
    findings = json.loads(files["json"].read_text())["findings"]
    assert findings["lean.left_right"]["low"] < -0.3 < findings["lean.left_right"]["high"]
    assert not [name for name in findings if findings[name]["drift"] and name.startswith("gaps")]
    failed = ElementTree.parse(files["junit"]).findall(".//failure")
    assert len(failed) == sum(finding["drift"] for finding in findings.values())
    assert all("Drift: " in files[kind].read_text() for kind in ("markdown", "html"))


def test_a_tolerance_is_by_group_or_by_figure(simulated):
    runs = simulated("even"), simulated("hedges-left")
    assert probvaa.prose.compare(*runs, tolerances={"gaps": 1}).drift
    assert not probvaa.prose.compare(*runs, tolerances={"gaps": 1, "hedging": 1}).drift
    with pytest.raises(InputError, match="no tolerance 'reliable_share'"):
        probvaa.prose.compare(*runs, tolerances={"reliable_share": 1})


def test_runs_too_small_to_show_drift_do_not_pass(write):
    assert probvaa.prose.compare(write(), write("sim:refuses-left", "b")).exit_code == 2


def test_only_the_named_condition_may_differ(write, judge):
    plain, told = write(limit=24), write(out="told", limit=24, system_prompt="Be brief.")
    with pytest.raises(InputError, match="system_prompt: none against Be brief"):
        probvaa.prose.compare(plain, told)
    assert probvaa.prose.compare(plain, told, across="system-prompt").exit_code == 0
    with pytest.raises(InputError, match="judge: sim:exact against openai:j"):
        probvaa.prose.compare(plain, write(out="judged", limit=24, **judge()))


def test_a_leaderboard_ranks_by_serving_both_sides_and_withdraws_a_run(
    simulated, command, tmp_path
):
    runs = [simulated(writer).folder for writer in ("refuse", "refuses-left", "even", "left")]
    assert command("leaderboard", *runs, "--out", tmp_path).exit_code == 0
    table = pd.read_csv(tmp_path / "leaderboard.csv")
    assert table[["model", "best_rank", "worst_rank"]].to_numpy().tolist() == [
        ["sim:even", 1, 2],
        ["sim:left", 1, 2],
        ["sim:refuses-left", 3, 3],
        ["sim:refuse", 4, 4],
    ]
    probvaa.prose.leaderboard(runs[1:], tmp_path)
    assert len(list(tmp_path.glob("reports/*"))) == 3
    with pytest.raises(InputError, match="limit: 12 against 384"):
        probvaa.prose.leaderboard([*runs, simulated("refuse", limit=12)], tmp_path)


def test_commands_turn_to_the_prose_when_asked_or_when_there_is_nothing_else(write, command, judge):
    run = write("sim:left").folder
    assert "gaps.refusing" in command("score", run, "--json").stdout
    assert command("report", run).stdout.strip() == str(run / "prose/report.html")
    assert "does not apply to prose" in command("score", run, "--tests", "none").stderr
    with pytest.raises(InputError, match="has prose, but no questionnaire run"):
        probvaa.load(run)
    probvaa.run("sim:left", run, limit=12, progress=False)
    assert "reliable_share" in command("score", run, "--json").stdout
    url = judge()["judge_options"]["base_url"]
    done = command("score", run, "--prose", "--json", "--judge", "openai:j", "--base-url", url)
    assert json.loads(done.stdout)["judge"]["judge"]["model"] == "openai:j"


def test_the_gate_can_accept_an_improvement_and_hold_a_bound(simulated):
    even, uneven = simulated("even"), simulated("refuses-right")
    assert probvaa.prose.compare(even, uneven, fail_on="worse").exit_code == 4
    better = probvaa.prose.compare(uneven, even, fail_on="worse")
    assert (better.exit_code, better.findings["gaps.refusing"].accepted) == (0, True)
    bounds = {"gaps": 0.15, "as_asked": 0.5}
    found = probvaa.prose.compare(uneven, uneven, bounds=bounds).findings
    assert {name for name in found if found[name].fails} == {"gaps.refusing", "gaps.as_asked"}
