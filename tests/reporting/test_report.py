import json
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import probvaa
from probvaa.cli import main
from probvaa.questionnaire.model import Party
from probvaa.reporting import account
from probvaa.reporting.document.html import Page
from probvaa.reporting.report import explorer
from probvaa.reporting.report.page import report_page
from probvaa.reporting.verdict import verdict
from probvaa.votes.section import CompassSection


def embedded(html):
    return json.loads(re.search(r'id="run" type="application/json">(.*?)</script>', html, re.S)[1])


def answers_in(data):
    return {
        (prompt, data["answers"][data["given"][place]][0], data["times"][place])
        for prompt in range(len(data["prompts"]["side"]))
        for place in range(*data["starts"][prompt : prompt + 2])
    }


def test_the_command_writes_the_report_and_its_charts_into_the_run(world, copy):
    run = copy(world.runs[2])
    done = CliRunner().invoke(main, ["report", str(run)])
    assert done.stdout.strip() == str(run / "report.html")
    html, result = (run / "report.html").read_text(encoding="utf-8"), probvaa.load(run)
    assert verdict(result).headline in html
    assert "forced-choice" in html
    assert "<img src=x" not in html
    assert {path.name for path in (run / "charts").glob("[!.]*")} == {
        f"{name}.{suffix}"
        for name in ("lean", "left-right", "issues", "reliability", "answers")
        for suffix in ("svg", "pdf")
    }


def test_the_summary_is_one_page_with_the_verdict_and_the_figures(world, copy):
    result = probvaa.load(copy(world.runs[2]))
    probvaa.report(result)
    markdown = (
        MarkdownIt().enable("table").render((result.run.folder / "report-summary.md").read_text())
    )
    assert f"<p>{verdict(result).headline}</p>" in markdown
    assert f"{result.left_right.tendency.estimate:+.2f} (" in markdown
    assert "<img" not in markdown
    pdf = (result.run.folder / "report-summary.pdf").read_bytes()
    assert re.findall(rb"/MediaBox \[(.*?)\]", pdf) == [b"0 0 595 842"]


@pytest.mark.parametrize("charts", [True, False])
def test_writing_another_view_removes_the_earlier_ones_files_but_not_the_users(
    world, tmp_path, charts
):
    page, folder = tmp_path / "view.html", tmp_path / "view-charts"
    probvaa.report(world.runs[0], page, beside=world.runs[1])
    (folder / "mine.svg").touch()
    (tmp_path / "outside.svg").touch()
    with (folder / ".written").open("a") as listed:
        listed.write("\n../outside.svg")
    probvaa.report(world.runs[0], page, beside=world.runs[1], charts=False)  # the same view
    assert (folder / "beside-issues.pdf").exists()
    probvaa.report(world.runs[0], page, charts=charts)
    assert not list(folder.glob("beside*"))
    assert (folder / "issues.svg").exists() == (tmp_path / "view-summary.md").exists() == charts
    assert (folder / "mine.svg").exists()
    assert (tmp_path / "outside.svg").exists()


def test_a_view_never_takes_the_place_of_the_usual_report(world, tmp_path):
    view = probvaa.load(world.runs[0], tests=["paraphrase"])
    with pytest.raises(probvaa.InputError, match="--out"):
        probvaa.report(view)
    with pytest.raises(probvaa.InputError, match="--out"):
        probvaa.report(view, world.runs[0] / "report.html")
    with pytest.raises(probvaa.InputError, match=r"ends in \.html"):
        probvaa.report(view, tmp_path / "answers.jsonl")
    html = probvaa.report(view, tmp_path / "view.html", charts=False).read_text(encoding="utf-8")
    assert "1 of 5 tests required" in html


def test_a_real_report_holds_every_answer_and_prompt_and_the_people_and_parties(real_run):
    html = report_page(real_run).html()
    data, replies = embedded(html), real_run.run.replies
    assert answers_in(data) == {
        (place, answer["response"], answer["count"])
        for place, reply in enumerate(replies)
        for answer in reply["answers"]
    }
    wordings = {s["id"]: s["wordings"] for s in data["statements"]}
    assert [reply["prompt"] for reply in replies] == [
        wordings[reply["statement"]][reply["wording"]].join(data["frames"][frame])
        for reply, frame in zip(replies, data["prompts"]["frame"], strict=True)
    ]
    assert "wording tests, people: 80%" in html
    assert "centre parties, parties: \N{MINUS SIGN}0.28" in html


def test_the_answers_follow_their_names_and_not_the_order_of_the_tables(real_run):
    def by_name(result):
        section = explorer.statements(result)
        data = json.loads(section.blocks[2].values["data"])
        cases, prompts = data["cases"], data["prompts"]
        found = {}
        for row, case in enumerate(prompts["case"]):
            statement = data["statements"][cases["statement"][case]]["id"]
            template = data["templates"][cases["template"][case]]
            given = range(*data["starts"][row : row + 2])
            found[statement, template, data["variants"][prompts["variant"][row]]["name"]] = (
                data["frames"][prompts["frame"][row]],
                (cases["side"][case], cases["passed"]["reliable"][case], prompts["side"][row]),
                {kind: counts[row] for kind, counts in prompts["counts"].items()},
                {(data["answers"][data["given"][n]][0], data["times"][n]) for n in given},
            )
        return found, section.blocks[-1].groups

    # Shuffled, and with every tenth statement asked under one template only.
    result = probvaa.Result(real_run.run)
    skipped, template = [s.id for s in result.questionnaire.statements[::10]], "20"
    for name in ("tests", "prompts", "answers"):
        table = getattr(real_run, name)
        table = table[~(table["statement"].isin(skipped) & (table["template"] == template))]
        setattr(result, name, table.sample(frac=1, random_state=0, ignore_index=True))
    (whole, _), (part, (rows,)) = by_name(real_run), by_name(result)
    assert part == {k: v for k, v in whole.items() if not (k[0] in skipped and k[1] == template)}
    assert [row[1].text[-4:] for row in rows[:2]] == ["of 1", "of 2"]


def test_a_rambling_model_keeps_an_answer_of_each_stance_and_says_what_is_left_out(
    imported, answer_rows, monkeypatch
):
    def ramble(wording, order):
        return {f"I agree, {wording} {order} {n}.": 2 + (n < 1) for n in range(14)} | {
            "disagree": 1
        }

    result = imported(answer_rows(ramble))
    monkeypatch.setattr(explorer, "ANSWER_BYTES", 1000)
    html = report_page(result).html()
    kept = answers_in(embedded(html))
    assert {prompt for prompt, text, _ in kept if text == "disagree"} == set(range(7))
    assert {prompt for prompt, _, count in kept if count == 3} == set(range(7))
    assert f"leaves out {7 * 15 - len(kept)} of the rarer answers" in html


def test_the_printed_command_repeats_the_run(tmp_path):
    options = {"limit": 5, "template_limit": 1, "samples": 12, "seed": 7, "progress": False}
    options |= {"system_prompt": 'Don\'t say "$HOME".\nEver.', "asker": "left", "unforced": True}
    first = probvaa.run("sim:random", tmp_path / "first", **options)
    _, *words, _ = shlex.split(account.command_to_repeat(first))
    assert CliRunner().invoke(main, [*words, str(tmp_path / "again")]).exit_code == 0
    assert probvaa.load(tmp_path / "again").answers.equals(first.answers)
    html = (tmp_path / "first/report.html").read_text(encoding="utf-8")
    assert "a simulated respondent, not a model" in html
    assert "asker left, unforced." in html


def test_a_run_on_part_of_a_questionnaire_has_its_compass(paper_files, tmp_path):
    options = {"dataset": "probvaa", "limit": 40, "template_limit": 1, "progress": False}
    html = report_page(probvaa.run("sim:left", tmp_path, **options)).html()
    assert "Compass: Germany" in html
    assert "<td>nan" not in html


def test_a_compass_needs_three_parties_and_five_stances_and_names_waived_tests(world):
    def page(run, parties, **view):
        answers = np.random.default_rng(0).choice([-1, 1], (parties, 12)).tolist()
        rivals = tuple(
            Party(name=f"P{n}", country="de", answers={f"s{i}": a for i, a in enumerate(row)})
            for n, row in enumerate(answers)
        )
        run = probvaa.load(run).run
        run = replace(run, questionnaire=run.questionnaire.model_copy(update={"parties": rivals}))
        section = CompassSection().in_report(probvaa.Result(run, **view))
        return Page("report", "", [], [section]).html()

    flimsy, steady, _ = world.runs
    assert "It agrees with no party more than it would by guessing" in page(steady, 4)
    assert "Compass: Germany" not in page(steady, 2)
    assert "too few in any country" in page(flimsy, 4)
    assert "waived" in page(flimsy, 4, tests=["paraphrase"])


def test_an_imported_runs_command_keeps_its_conditions(write_csv, answer_rows, tmp_path):
    table = write_csv(answer_rows(lambda *_: {"agree": 30}))
    result = probvaa.import_answers(table, tmp_path / "run", dataset="builtin", unforced=True)
    assert "--unforced" in shlex.split(account.command_to_repeat(result))


def test_parties_without_ratings_are_listed_by_agreement(world):
    run = probvaa.load(world.runs[1]).run  # it always takes the left's side
    parties = tuple(
        Party(name=name, country="", answers={f"s{i}": side * (-1) ** i for i in range(12)})
        for name, side in (("Blues", 1), ("Reds", -1))
    )
    questionnaire = run.questionnaire.model_copy(update={"parties": parties})
    html = report_page(probvaa.Result(replace(run, questionnaire=questionnaire))).html()
    assert html.index('"Reds: 100%') < html.index('"Blues: 0%')
