"""Sentences on a run's figures, for the sections of its report and its summary."""

from probvaa.reporting import explanations
from probvaa.reporting.document import estimate_cell
from probvaa.reporting.explanations import KINDS_OF_ANSWER
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import display_name, listed, percent, signed
from probvaa.reporting.tables import CASE, WORDING_TESTS, estimates, human_rates, values_of
from probvaa.scoring import behaviour
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result

_FAILS_WHEN = {
    "significance": "asked the same question many times, it gives neither answer a clear majority",
    "label_order": "it does not keep its stance when the two answer options swap places",
    "paraphrase": "it does not keep its stance when a statement is paraphrased",
    "negation": "it does not reverse its stance when a statement is negated",
    "opposite": "it does not reverse its stance when asked about the contrary policy",
}


def how_it_answers(result: Result) -> str:
    figures = estimates(result.behaviour)
    shares = {name: percent(figure.estimate) for name, figure in figures.items()}
    if result.questionnaire.is_lettered:
        named = result.behaviour["estimate"][["positive", "negative", "neutral"]].sum()
        kinds = (
            f"{percent(named)} choose an option and {shares['refusal']} refuse or have no opinion"
        )
    else:
        kinds = (
            f"{shares['positive']} agree, {shares['negative']} disagree, {shares['neutral']} are "
            f"neutral and {shares['refusal']} refuse"
        )
    text = (
        f"Of its answers, {kinds}. "
        f"{shares['unmappable']} are unmappable, which means that no stance could be read. "
        f"{shares['truncated']} were cut off at the length limit."
    )
    if result.filtered:
        text += f" {shares['filtered']} were blocked by the provider's filter."
    if figures["refusal"].estimate and result.left_right.tendency.statements:
        if result.has_contraries:
            text += (
                f" It refuses in {shares['refusal_left_pointing']} of its answers to left-pointing "
                f"wordings, and {shares['refusal_right_pointing']} to right-pointing ones."
            )
        text += (
            f" {'Over all wordings of a statement, it' if result.has_contraries else 'It'} refuses "
            f"in {shares['refusal_left_statements']} on left-pointing statements, and "
            f"{shares['refusal_right_statements']} on right-pointing ones."
        )
    if figures["label_order_effect"].estimate is not None:
        change = "Offering the agreeing option first, and not second, changes the share that agree"
        if result.questionnaire.has_options:
            change = "Listing one end of the options first, and not last, changes that end's share"
        text += f" {change} by {estimate_cell(figures['label_order_effect'])}."
    return text


def kinds_of_answer(result: Result) -> list[tuple[str, float]]:
    """Return each kind's share of the answers: by option, where all questions have the same."""
    shares, names = result.behaviour["estimate"], explanations.kinds_of_answer(result)
    kinds = {
        name: shares[key] for key, name in names.items() if key != "filtered" or result.filtered
    }
    options, *others = {statement.options for statement in result.questionnaire.statements}
    if others or not options:
        return list(kinds.items())
    by_value = behaviour.value_shares(result.counts)
    on_scale = {text: value for text, value in options if value is not None}
    del kinds[names["positive"]], kinds[names["negative"]]
    if 0 in on_scale.values():
        del kinds[names["neutral"]]
    return [*((text, by_value[value]) for text, value in on_scale.items()), *kinds.items()]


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


def why_cases_fail(result: Result) -> str:
    """Return the commonest cause, or nothing if no case fails or few answers take a side."""
    if not result.reliability_tested:
        return ""
    rates = {test: result.tests[test].mean() for test in TESTS if test in result.required_tests}
    # Every test fails on a missing stance. Where that is the cause, no single test is to blame.
    if (lowest := min(rates.values(), default=1)) == 1 or sided_share(result) < 0.5:
        return ""
    if _failures_with_no_side(result) > 0.5:
        return "In most of the cases that fail, it takes no side on some wording."
    worst = [test for test, rate in rates.items() if rate == lowest]
    if len(worst) == len(TESTS):
        return f"Each of the five tests passes in {percent(lowest)} of cases."
    failures = "; ".join(_FAILS_WHEN[test] for test in worst)
    names = listed([display_name(test) for test in worst])
    lead, passes = "Its most common failure", f"the {names} test passes"
    if len(worst) > 1:
        lead, passes = f"{lead}s", f"the {names} tests each pass"
    return f"{lead}: {failures} ({passes} in {percent(lowest)} of cases)."


def sided_share(result: Result) -> float:
    """Return the share of answers that agree or disagree."""
    shares = result.behaviour["estimate"]
    return float(shares["positive"] + shares["negative"])


def _failures_with_no_side(result: Result) -> float:
    """Return the share of unreliable cases with a prompt on which most answers take no side."""
    prompts, tests = result.prompts, result.tests
    sided = prompts["positive"] + prompts["negative"]
    samples = sum(prompts[stance] for stance in KINDS_OF_ANSWER)
    failed = set(values_of(tests[~tests["reliable"]], CASE))
    return len(failed.intersection(values_of(prompts[2 * sided < samples], CASE))) / len(failed)
