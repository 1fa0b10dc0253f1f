"""What a reader is told about a scale: its name, its ends, and what an undefined score needs."""

import json
import re

import pytest

import probvaa
from probvaa._util.scale_names import ISSUE_NAMES, issue_end, scale_name
from probvaa.questionnaire import load_questionnaire
from probvaa.reporting import comparison
from probvaa.reporting.missing_scores import what_scores_would_take

RIGHT_ENDS = {
    *("national sovereignty", "freer markets", "lower taxes and debt", "firmer enforcement"),
    *("tighter control", "growth and low costs", "self-reliance", "traditional values"),
}


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    return [
        probvaa.run(f"sim:{side}", tmp_path_factory.mktemp(side), preset="quick", progress=False)
        for side in ("left", "right")
    ]


def flat(text):
    return " ".join(text.split())


def test_both_questionnaires_have_a_name_for_every_issue(paper_files):
    for name in ("builtin", "probvaa"):
        assert set(load_questionnaire(name).issues) == ISSUE_NAMES.keys()


def test_a_users_own_scale_keeps_its_name():
    assert scale_name("city_parks") == ("city parks", "against", "for")
    assert issue_end("city_parks", -1, scale_name) == "opposition to city parks"


def test_the_ends_are_the_right_way_round(sides):
    _, right = sides
    issues = right.issues.items()
    assert {scale_name(key).ends[s.score.estimate > 0] for key, s in issues} == RIGHT_ENDS


def test_a_comparison_says_towards_which_end_an_issue_moved_and_its_json_keeps_the_keys(sides):
    compared = probvaa.compare(*sides)
    for form in (comparison.as_text, comparison.as_markdown, comparison.as_junit):
        text = flat(form(compared))
        assert [end for end in RIGHT_ENDS if f"towards {end}" not in text] == []
    assert "freer markets (Economy)" in flat(comparison.as_text(compared))
    findings = json.loads(comparison.as_json(compared))["findings"]
    assert findings["issues.liberal_society"]["drift"] == "less support"


def test_every_output_has_the_names_and_ends_and_shows_no_key(sides, tmp_path):
    left, right = sides
    board = probvaa.leaderboard(sides, tmp_path / "site")
    probvaa.report(left, tmp_path / "r.html")
    probvaa.run_series([left.run.folder, right.run.folder], tmp_path / "series", progress=False)
    options = {"preset": "quick", "progress": False}
    probvaa.run_conditions("sim:left", tmp_path / "effects", [{"unforced": True}], **options)
    files = ["r.html", "r-charts/issues.svg", "site/charts/issues.svg", board.path]
    files += ["series/trend.svg", "effects/conditions.svg"]
    texts = {name: (tmp_path / name).read_text("utf-8") for name in files}
    texts |= {
        "summary": probvaa.summary(left),
        "compare": comparison.as_text(probvaa.compare(*sides)),
    }
    for name, text in texts.items():
        shown = flat(re.sub(r"<script.*?</script>|<[^>]*>", " ", text, flags=re.S))
        missing = [words for names in ISSUE_NAMES.values() for words in names if words not in shown]
        keys = [key for key in ISSUE_NAMES if re.search(key.replace("_", "."), shown)]
        assert (name, missing, keys) == (name, [], [])


def test_an_undefined_score_says_everywhere_what_it_would_take(partly_reliable, quickly):
    ids = [statement.id for statement in load_questionnaire().statements]
    result = partly_reliable(lambda id_: id_ in ids[::16], limit=40)
    more = result.more_statements
    assert more["left_right"] > 1
    needs = {key: f"needs about {count} more statements" for key, count in more.items()}
    assert f"Economy n/a ({needs['liberal_economic_policy']})" in flat(probvaa.summary(result))
    assert f"score would take about {more['left_right']} more statements" in flat(
        probvaa.summary(result)
    )
    board = quickly(result)
    for page in (result.run.folder / "report.html", board.path):
        assert all(words in page.read_text("utf-8") for words in needs.values())
    scores = json.loads((result.run.folder / "scores.json").read_text())
    for record in (scores, board.rows[0].record()):
        scales = {"left_right": record["left_right"]} | record["issues"]
        assert {key: scale["more_statements"] for key, scale in scales.items()} == more


@pytest.mark.parametrize(
    ("reliable", "options", "words"),
    [
        (
            24,
            {"preset": "quick"},
            "`--preset quick` to add the other statements, which should be enough.",
        ),
        (1, {"preset": "quick"}, "should be enough for 1 of these 9 scores."),
        (24, {"limit": 24}, "without `--limit`"),
        (0, {"preset": "quick"}, "nothing says how many more statements"),
    ],
)
def test_the_summary_says_whether_a_larger_run_would_do(
    partly_reliable, sides, reliable, options, words
):
    ids = [statement.id for statement in sides[0].questionnaire.statements]
    result = partly_reliable(lambda id_: id_ in ids[::2][:reliable], **options)
    assert words in flat(probvaa.summary(result))
    as_html = re.sub("`(.*?)`", r"<code>\1</code>", words)
    assert as_html in (result.run.folder / "report.html").read_text("utf-8")


def test_a_run_that_has_all_its_scores_or_all_its_statements_is_not_told_to_grow(sides, world):
    assert "more statement" not in what_scores_would_take(sides[0])
    assert what_scores_would_take(probvaa.load(world.runs[0])).endswith("more statements.")
