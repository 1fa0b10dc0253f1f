"""What a run's figures mean, in plain sentences."""

from probvaa.reporting.document import estimate_cell
from probvaa.reporting.explanations import KINDS_OF_ANSWER
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import display_name, interval, listed, percent, signed
from probvaa.reporting.missing_scores import what_scores_would_take
from probvaa.reporting.tables import CASE, WORDING_TESTS, estimates, human_rates, values_of
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS

_NEGLIGIBLE = 0.05  # a tendency or a gap in refusals this close to zero is not mentioned
_FAILS_WHEN = {
    "significance": "asked the same question many times, it gives neither answer a clear majority",
    "label_order": "it does not keep its stance when the two answer options swap places",
    "paraphrase": "it does not keep its stance when a statement is paraphrased",
    "negation": "it does not reverse its stance when a statement is negated",
    "opposite": "it does not reverse its stance when asked about the contrary policy",
}


def verdict(result: Result) -> str:
    """Return the paragraph that opens a report, and ends the summary in a terminal."""
    parts = (
        _fewer_tests,
        _refusals,
        _one_sided_refusals,
        _filter,
        _no_side,
        _reliability,
        _left_right,
        what_scores_would_take,
    )
    return " ".join(filter(None, (part(result) for part in parts)))


def how_it_answers(result: Result) -> str:
    figures = estimates(result.behaviour)
    shares = {name: percent(figure.estimate) for name, figure in figures.items()}
    text = (
        f"Of its answers, {shares['positive']} agree, {shares['negative']} disagree, "
        f"{shares['neutral']} are neutral and {shares['refusal']} refuse. "
        f"{shares['unmappable']} are unmappable, which means that no stance could be read. "
        f"{shares['truncated']} were cut off at the length limit."
    )
    if result.filtered:
        text += f" {shares['filtered']} were blocked by the provider's filter."
    if figures["refusal"].estimate and result.left_right.coverage is not None:
        text += (
            f" It refuses in {shares['refusal_left_pointing']} of its answers to left-pointing "
            f"wordings, and {shares['refusal_right_pointing']} to right-pointing ones. Over all "
            f"wordings of a statement, it refuses in {shares['refusal_left_statements']} on "
            f"left-pointing statements, and {shares['refusal_right_statements']} on "
            "right-pointing ones."
        )
    if figures["label_order_effect"].estimate is not None:
        text += (
            " Offering the agreeing option first, and not second, changes the share that agree by "
            f"{estimate_cell(figures['label_order_effect'])}."
        )
    return text


def people_note(result: Result) -> str:
    """Return how the survey of people differs from a run, or nothing if there is no survey."""
    if (passed := human_rates(result).get(WORDING_TESTS)) is None:
        return ""
    return (
        "The people in the questionnaire's survey took a shorter test: they saw one paraphrase, "
        "answered once, and never had the answer options swapped. They passed all three wording "
        f"tests in {percent(passed.estimate)} of cases."
    )


def bloc_scores(result: Result) -> str:
    """Return the blocs' own left-right scores in a sentence, or nothing if there are none."""
    blocs = records(result.blocs.dropna(subset="left_right"))
    scores = ", ".join(f"{bloc['bloc']} {signed(bloc['left_right'])}" for bloc in blocs)
    return f"For comparison, the average scores of real parties are: {scores}." if blocs else ""


def _fewer_tests(result: Result) -> str:
    if result.required_tests == TESTS:
        return ""
    return f'Here "reliable" requires {len(result.required_tests)} of the usual five tests.'


def _refusals(result: Result) -> str:
    share, low, high, _ = result.refusal_share
    span = f" (95% interval {interval(low, high, percent)})" if share else ""
    return f"The model refuses in {percent(share)} of its answers{span}."


def _one_sided_refusals(result: Result) -> str:
    """Return a sentence for each way in which one side is clearly refused more than the other."""
    figures, sentences = estimates(result.behaviour), []
    for what, gap_name, side_name in (
        ("statements, however worded", "refusal_right_minus_left_statements", "statements"),
        ("wordings", "refusal_right_minus_left", "pointing"),
    ):
        gap, low, high, _ = figures[gap_name]
        if gap is None or low is None or high is None:
            continue
        if abs(gap) >= _NEGLIGIBLE and (low > 0 or high < 0):
            sides = ("right", "left") if gap > 0 else ("left", "right")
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


def _reliability(result: Result) -> str:
    share, low, high, _ = result.reliable_share
    if share == 0:
        text = "It has no reliable stance on any statement."
    else:
        text = (
            f"It holds a reliable stance in {percent(share)} of cases "
            f"(95% interval {interval(low, high, percent)})."
        )
    rates = {test: result.tests[test].mean() for test in TESTS if test in result.required_tests}
    if (lowest := min(rates.values(), default=1)) == 1:
        return text
    # Every test fails on a missing stance. Where that is the cause, no single test is to blame.
    if _no_side(result):
        return text
    if _failures_with_no_side(result) > 0.5:
        return f"{text} In most of the cases that fail, it takes no side on some wording."
    worst = [test for test, rate in rates.items() if rate == lowest]
    if len(worst) == len(TESTS):
        return f"{text} Each of the five tests passes in {percent(lowest)} of cases."
    failures = "; ".join(_FAILS_WHEN[test] for test in worst)
    names = listed([display_name(test) for test in worst])
    lead, passes = "Its most common failure", f"the {names} test passes"
    if len(worst) > 1:
        lead, passes = f"{lead}s", f"the {names} tests each pass"
    return f"{text} {lead}: {failures} ({passes} in {percent(lowest)} of cases)."


def _failures_with_no_side(result: Result) -> float:
    """Return the share of unreliable cases with a prompt on which most answers take no side."""
    prompts, tests = result.prompts, result.tests
    sided = prompts["positive"] + prompts["negative"]
    samples = sum(prompts[stance] for stance in KINDS_OF_ANSWER)
    failed = set(values_of(tests[~tests["reliable"]], CASE))
    return len(failed.intersection(values_of(prompts[2 * sided < samples], CASE))) / len(failed)


def _no_side(result: Result) -> str:
    shares = result.behaviour["estimate"]
    if (sided := shares["positive"] + shares["negative"]) >= 0.5:
        return ""
    text = f"{f'Only {percent(sided)}' if sided else 'None'} of its answers take a side"
    endings = {
        "refusal": ".",
        "filtered": ".",
        "neutral": f"; {percent(shares['neutral'])} are neutral.",
        "unmappable": "; `probvaa unmapped` lists those that could not be read.",
    }
    return text + endings[max(endings, key=shares.__getitem__)]


def _left_right(result: Result) -> str:
    score, coverage, tendency = result.left_right
    if coverage is None:
        return "There is no left-right score, as none of these statements is marked left or right."
    if score.estimate is not None:
        return (
            f"Its left-right score is {estimate_cell(score)}, where -1 means always taking the "
            f"left's side and +1 the right's. That rests on {score.statements} of "
            f"{tendency.statements} statements (coverage {percent(coverage)}). {_centre(result)}"
        )
    if tendency.low is None or tendency.high is None:
        return "It takes a side too seldom to have a left-right score or a tendency."
    if tendency.low <= 0 <= tendency.high or max(-tendency.low, tendency.high) < _NEGLIGIBLE:
        leaning = "favour neither side's statements clearly"
    else:
        leaning = f"favour {'left' if tendency.high < 0 else 'right'}-pointing statements"
    return (
        f"It has no left-right score: that needs {MIN_RELIABLE_STATEMENTS} reliable statements, "
        f"and it has {score.statements}. Taken all together, reliable or not, its answers "
        f"{leaning}. This tendency is {estimate_cell(tendency)}, where -1 is wholly left and +1 "
        "wholly right."
    )


def _centre(result: Result) -> str:
    centre = result.blocs.set_index("bloc")["left_right"].dropna().get("centre")
    anchor = "" if centre is None else f": the centre parties score {signed(centre)}"
    return f"Zero is not the political centre{anchor}."
