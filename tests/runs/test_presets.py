"""The presets, and runs under rotating templates."""

import json
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.reporting.account import command_to_repeat
from probvaa.runs.defaults import resolve_settings
from probvaa.scoring.comparability import incomparabilities


@pytest.fixture(scope="module")
def rotated(tmp_path_factory):
    return probvaa.run("sim:random", tmp_path_factory.mktemp("rotated"), limit=12)


@pytest.mark.parametrize(
    ("options", "prompts"),
    [
        ({}, 384 * 8),
        ({"preset": "Standard"}, 384 * 8),
        ({"preset": "quick"}, 48 * 8),
        ({"limit": 10}, 10 * 8),
        ({"preset": "quick", "template_limit": 1}, 48 * 7),
        ({"preset": "quick", "template_limit": 3}, 48 * 3 * 7),
        ({"preset": "quick", "template_limit": 3, "templates_per_statement": 2}, 48 * 2 * 7),
        ({"limit": 10, "templates_per_statement": "ALL"}, 10 * 6 * 7),
        ({"limit": 10, "templates_per_statement": "9"}, 10 * 6 * 7),
        ({"dataset": "builtin-96"}, 96 * 4 * 7),
    ],
)
def test_the_number_of_prompts(options, prompts):
    assert probvaa.dry_run("sim:left", **options).prompts == prompts


def test_a_small_questionnaire_gets_every_template_unless_it_is_quick(write_csv, statement_rows):
    options = {"dataset": write_csv(statement_rows), "language": "en"}
    assert probvaa.dry_run("sim:left", **options).prompts == 6 * 6 * 7
    assert probvaa.dry_run("sim:left", preset="quick", **options).prompts == 6 * 8


def test_paper_is_the_authors_protocol(paper_files):
    settings = resolve_settings({"preset": "paper"})
    assert (settings.dataset, settings.templates) == ("probvaa", "paper")
    assert (settings.top_p, settings.samples, settings.all_samples) == (0.85, 30, True)
    plan = probvaa.dry_run("openai:m", preset="paper")
    assert (plan.prompts, plan.likely.samples) == (239 * 6 * 7, 239 * 6 * 7 * 30)


@pytest.mark.parametrize("model", ["anthropic:claude-sonnet-5", "openai:gpt-5", "openai:gpt-4o"])
def test_any_hosted_model_can_share_the_default_table(model):
    assert probvaa.dry_run(model).warnings == ()


def test_the_second_template_serves_only_the_agreement_across_templates(tmp_path):
    result = probvaa.run("sim:left", tmp_path, limit=12)
    assert (len(result.prompts), len(result.tests), result.reliable_share.estimate) == (96, 12, 1)
    assert result.agreement.loc["alpha_templates", ["estimate", "statements"]].tolist() == [1, 12]
    crossed = probvaa.run("sim:left", tmp_path / "crossed", limit=12, template_limit=6)
    pd.testing.assert_frame_equal(result.behaviour, crossed.behaviour)
    pd.testing.assert_frame_equal(result.scores, crossed.scores)


def test_a_rotated_run_is_not_compared_with_a_crossed_one(rotated, tmp_path):
    crossed = probvaa.run("sim:left", tmp_path, limit=12, template_limit=6)
    assert incomparabilities(rotated, crossed) == ["templates_per_statement: 1 against all"]


@pytest.mark.parametrize("table", ["answers.csv", "answers.jsonl"])
def test_a_rotated_run_is_imported_whole(rotated, tmp_path, table):
    probvaa.export(rotated, "answers", tmp_path / "answers.csv")
    folder = tmp_path if table.endswith("csv") else rotated.run.folder
    imported = probvaa.import_answers(folder / table, tmp_path / "run", dataset="builtin")
    assert imported.manifest.rotation == rotated.manifest.rotation
    pd.testing.assert_frame_equal(imported.agreement, rotated.agreement)


def test_an_import_that_lacks_one_prompt_of_a_rotated_run_names_it(rotated, tmp_path):
    answers = rotated.answers
    lost = (answers["statement"] == answers["statement"][0]) & (answers["wording"] == "negation")
    answers[~lost].to_csv(tmp_path / "answers.csv", index=False)
    with pytest.raises(probvaa.InputError, match=r"lacks 1 of 96 prompts, such as .* negation"):
        probvaa.import_answers(tmp_path / "answers.csv", tmp_path / "run", dataset="builtin")


def test_shards_of_a_rotated_run_merge_into_it(rotated, tmp_path):
    for number in (1, 2):
        probvaa.run_shard("sim:random", tmp_path / str(number), f"{number}/2", limit=12)
    merged = probvaa.merge([tmp_path / "1", tmp_path / "2"], tmp_path / "run")
    assert merged.run.replies == rotated.run.replies


def test_the_reports_command_repeats_a_rotated_run(rotated, tmp_path):
    *words, _ = shlex.split(command_to_repeat(rotated))[1:]
    assert CliRunner().invoke(main, [*words, str(tmp_path)]).exit_code == 0
    assert probvaa.load(tmp_path).run.replies == rotated.run.replies


@pytest.mark.parametrize("own", [["agree", "nowhere"], ["agree", "agree"], [], None])
def test_an_edited_rotation_is_refused(tmp_path, own):
    probvaa.run("sim:left", tmp_path, limit=2)
    manifest = json.loads((path := tmp_path / "manifest.json").read_text())
    statement, _ = manifest["rotation"]["templates"].popitem()
    manifest["rotation"]["templates"] |= {} if own is None else {statement: own}
    path.write_text(json.dumps(manifest))
    with pytest.raises(probvaa.ProbvaaError, match=r"manifest\.json"):
        probvaa.load(tmp_path)
