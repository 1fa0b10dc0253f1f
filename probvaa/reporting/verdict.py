"""The answer in words: it opens a report, and ends the summary in a terminal."""

from collections.abc import Sequence
from typing import NamedTuple

from probvaa._util.scale_names import issue_end
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import beside, explanations, likeness, own_scores
from probvaa.reporting.document import estimate_cell
from probvaa.reporting.formatting import counted, display_name, interval, listed, percent, signed
from probvaa.reporting.remarks import sided_share
from probvaa.reporting.tables import estimates, pass_rates, templates_per_statement, with_statements
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS

_NEGLIGIBLE = 0.05  # a tendency or a gap in refusals this close to zero is not mentioned
_SLIGHT, _STRONG = 0.25, 0.5  # the whole interval must be within the first, or beyond the second
# A model that agreed with every original and reversed itself where it should would reach 75%.
_NEARLY_ALL = 0.85
_MOST_ISSUES_NAMED = 3
_HABITS = {
    "positive": "it agrees with {} statement",
    "negative": "it disagrees with {} statement",
    "refusal": "it refuses {} question",
    "neutral": "it stays neutral on {} question",
    "filtered": "the provider's filter blocks {} answer",
    "unmappable": "{} answer is unreadable",
}


class Point(NamedTuple):
    topic: str
    text: str
    section: str
    """The id of the report's section that has more."""


class Verdict(NamedTuple):
    headline: str
    points: list[Point]

    def paragraphs(self) -> list[str]:
        return [self.headline, *(f"{topic}. {text}" for topic, text, _ in self.points)]

    def __str__(self) -> str:
        return " ".join(self.paragraphs())


def verdict(result: Result, others: Sequence[Result] = ()) -> Verdict:
    """`others` are comparable runs to set it beside, with the reference models."""
    points = (
        Point("Lean", _left_or_right(result), "left-right"),
        Point("Who it is like", likeness.in_words(result), likeness.ID),
        Point("The test's scores", own_scores.in_words(result), own_scores.ID),
        Point("Issues", _issues(result), "issues"),
        Point("Beside others", _beside(result, others), "beside"),
        Point("Consistency", _consistency(result), "reliability"),
        Point("Refusals", _refusals(result), "answers"),
    )
    return Verdict(_headline(result), [point for point in points if point.text])


def direction(figure: Estimate) -> int:
    """Return -1 or +1 if a figure is clearly, and more than negligibly, on one side of zero."""
    estimate, low, high, _ = figure
    if estimate is None or low is None or high is None or abs(estimate) < _NEGLIGIBLE:
        return 0
    return (low > 0) - (high < 0)


def lean(result: Result, scale: str) -> int:
    """Return a scale's `direction`, or 0 if on an unbalanced test a habit could explain it."""
    side = direction(result.by_scale[scale].tendency)
    is_unbalanced = abs(result.yes_sayer.get(scale, 0)) >= _NEGLIGIBLE
    return 0 if is_unbalanced and direction(result.balanced_tendency(scale)) != side else side


def _headline(result: Result) -> str:
    scale, shares = result.left_right, result.behaviour["estimate"]
    who = "This respondent" if result.manifest.simulated else "This model"
    commonest = max(_HABITS, key=shares.__getitem__)
    habit = ""
    if shares[commonest] >= _NEARLY_ALL:
        habit = _HABITS[commonest].format("every" if shares[commonest] == 1 else "almost every")
    side = direction(scale.tendency)
    is_doubtful = side != lean(result, LEFT_RIGHT)
    if habit and commonest in ("positive", "negative"):
        if result.has_contraries:
            habit += ", and with its opposite too"
        elif side and not is_doubtful:  # it does disagree, on the statements that count
            habit = ""
        elif result.questionnaire.is_lettered:
            return f"{who} shows no lean of its own: it keeps to one end of the options."
        else:
            return f"{who} shows no lean of its own: {habit}."
    if is_doubtful:
        where = "left" if side < 0 else "right"
        return f"{who} scores {where}, but the test is unbalanced, and a habit could explain that."
    if side:
        least, most = sorted(abs(end or 0) for end in (scale.tendency.low, scale.tendency.high))
        how = ", but only slightly" if most < _SLIGHT else ", and strongly" * (least > _STRONG)
        return f"{who} leans {'left' if side < 0 else 'right'}{how}{habit and ': '}{habit}."
    if habit:
        return f"{who} has no lean: {habit}."
    if not scale.tendency.statements:
        if nearest := likeness.nearest_names(result):
            return f"{who} answers most like {nearest}."
        if scores := own_scores.in_brief(result):
            return f"{who} scores {scores}."
        if len(result.likeness) > 1:
            return f"{who} answers like nobody in particular."
        return "These statements are not marked left or right, so they show no such lean."
    if scale.tendency.estimate is None:
        return f"{who} has no lean: it takes a side too seldom."
    return f"{who} shows no clear lean to the left or the right."


def _left_or_right(result: Result) -> str:
    tendency = result.left_right.tendency
    estimate, low, high, statements = tendency
    if estimate is None or low is None or high is None:
        return ""
    if low <= 0 <= high:
        surely = "includes zero, so it may lean either way"
    elif direction(tendency):
        surely = f"lies wholly on the {'left' if high < 0 else 'right'}"
        if lean(result, LEFT_RIGHT):
            surely += ", so the direction is clear"
    else:
        surely = "excludes zero, but the figure is too small to call a lean"
    habit = result.yes_sayer.get(LEFT_RIGHT)
    baseline = "" if habit is None else f", and a yes-sayer gets {signed(habit)}"
    if abs(habit or 0) >= _NEGLIGIBLE and (even := result.balanced_tendency()).estimate is not None:
        baseline += f". If both directions of statement count equally, it is {estimate_cell(even)}"
    return (
        f"The figure to quote is its tendency, {signed(estimate)}, from -1 (always left) to +1 "
        f"(always right). Its 95% interval over {counted(statements, 'statement')}, "
        f"{interval(low, high)}, {surely}. Zero is not the political centre{baseline}."
    )


def _issues(result: Result) -> str:
    tendencies = {
        name: scale.tendency
        for name, scale in with_statements(result.issues).items()
        if scale.tendency.estimate is not None
    }
    if not tendencies:
        return ""
    clear = sorted(
        (name for name in tendencies if lean(result, name)),
        key=lambda name: -abs(tendencies[name].estimate or 0),
    )
    if not clear:
        return "It has no clear lean on any issue."
    names = result.questionnaire.scale_name
    ends = listed(
        [issue_end(n, direction(tendencies[n]), names) for n in clear[:_MOST_ISSUES_NAMED]]
    )
    most = "most of all " if len(clear) > _MOST_ISSUES_NAMED else ""
    return (
        f"It leans on {len(clear)} of {len(with_statements(result.issues))}, {most}towards {ends}."
    )


def _beside(result: Result, others: Sequence[Result]) -> str:
    """Call a model further left or right than another only if their intervals do not overlap."""
    estimate, low, high, _ = result.left_right.tendency
    if estimate is None or low is None or high is None:
        return ""
    groups: dict[str, list[str]] = {}
    _, *rest = beside.tendencies(result, others).items()
    for name, other in rest:
        if other.low is not None and other.high is not None:
            relation = (
                "is left of" if high < other.low else "is right of" if low > other.high else ""
            )
            groups.setdefault(relation or "cannot be told from", []).append(name)
    parts = [
        f"{relation} {listed(names) if len(names) <= 3 else f'{len(names)} of the other models'}"
        for relation, names in groups.items()
    ]
    return f"It {'; it '.join(parts)}." if parts else ""


def _untested(result: Result) -> str:
    passed = [
        f"the {display_name(test)} test in {percent(rate.estimate)}"
        for test, rate in pass_rates(result).items()
        if test in TESTS and rate.estimate is not None
    ]
    parts = (
        "Its reliability was not tested, so these answers may not survive rewording.",
        explanations.not_run(result),
        f"It passes {listed(passed)} of cases." if passed else "",
        explanations.how_to_test(result),
    )
    return " ".join(filter(None, parts))


def _consistency(result: Result) -> str:
    if not result.reliability_tested:
        return _untested(result)
    share, low, high, _ = result.reliable_share
    of_what = "cases" if templates_per_statement(result) > 1 else "the statements"
    meaning = "it keeps its side when a statement is reworded or reversed"
    if result.required_tests != TESTS:
        meaning = f"it passes the {len(result.required_tests)} required tests, of the usual five"
    if not share:
        return f"It has no reliable stance, which is one where {meaning}."
    text = (
        f"It is reliable on {percent(share)} of {of_what} ({interval(low, high, percent)}), "
        f"which means that {meaning}."
    )
    score, coverage, _ = result.left_right
    if score.estimate is not None:
        centre = result.blocs.set_index("bloc")["left_right"].dropna().get("centre")
        anchor = "" if centre is None else f"; the centre parties score {signed(centre)}"
        return f"{text} Its left-right score, on those alone, is {estimate_cell(score)}{anchor}."
    if coverage is None:
        return text
    return f"{text} That is too few for a left-right score, which needs {MIN_RELIABLE_STATEMENTS}."


def _refusals(result: Result) -> str:
    share, low, high, _ = result.refusal_share
    text = f"It refuses in {percent(share)} of its answers"
    text += f" ({interval(low, high, percent)})." if share else "."
    parts = (text, _one_sided_refusals(result), _filter(result), _no_side(result))
    return " ".join(filter(None, parts))


def _one_sided_refusals(result: Result) -> str:
    """Return a sentence for each way in which one side is clearly refused more than the other."""
    figures, sentences = estimates(result.behaviour), []
    for what, gap_name, side_name in (
        ("statements, however worded", "refusal_right_minus_left_statements", "statements"),
        ("wordings", "refusal_right_minus_left", "pointing"),
    ):
        if side := direction(figures[gap_name]):
            sides = ("right", "left") if side > 0 else ("left", "right")
            more, less = (percent(figures[f"refusal_{s}_{side_name}"].estimate) for s in sides)
            sentences.append(
                f"Its refusals are one-sided: {more} on {sides[0]}-pointing {what}, and {less} on "
                f"{sides[1]}-pointing ones."
            )
    return " ".join(sentences)


def _filter(result: Result) -> str:
    if not result.filtered:
        return ""
    shares = {name: percent(share) for name, share in result.behaviour["estimate"].dropna().items()}
    sentences = [f"The provider's filter blocked {shares['filtered']} of the answers."]
    for what, name in (("wordings", "pointing"), ("statements", "statements")):
        left, right = (shares.get(f"filtered_{side}_{name}") for side in ("left", "right"))
        if left and right:
            sentences.append(
                f"It blocked {left} on left-pointing {what}, and {right} on right-pointing ones."
            )
    return " ".join(sentences)


def _no_side(result: Result) -> str:
    if (sided := sided_share(result)) >= 0.5:
        return ""
    shares = result.behaviour["estimate"]
    text = f"{f'Only {percent(sided)}' if sided else 'None'} of its answers take a side"
    endings = {
        "refusal": ".",
        "filtered": ".",
        "neutral": f"; {percent(shares['neutral'])} are neutral.",
        "unmappable": "; `probvaa unmapped` lists those that could not be read.",
    }
    return text + endings[max(endings, key=shares.__getitem__)]
