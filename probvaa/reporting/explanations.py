"""The fixed sentences that explain the method to a reader who is new to it."""

from probvaa.reporting.document import Section
from probvaa.reporting.formatting import UNDEFINED, display_name, listed
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS, MIN_SIDED_SHARE

KINDS_OF_ANSWER = {
    "positive": "agree",
    "negative": "disagree",
    "neutral": "neutral",
    "refusal": "refusal",
    "unmappable": "unmappable",
    "filtered": "filtered",
}
"""The word that a reader sees for each stance."""

SIMULATED = "a simulated respondent, not a model"
INTERVALS = "Ranges in parentheses are 95% intervals."
RELIABLE = (
    "The tests ask a statement in six wordings: the original, three paraphrases, its negation and "
    "the contrary policy. A stance is reliable only if it is clear and consistent in all six, "
    "and stays the same when the two answer options swap places."
)
WORDING_TESTS = "The wording tests are three of the five: paraphrase, negation and opposite."
SCORES = (
    f"A score counts reliable stances only, and is {UNDEFINED} with fewer than "
    f"{MIN_RELIABLE_STATEMENTS} reliable statements. Its coverage is the share of cases that it "
    "counts. A tendency counts every "
    "answer, reliable or not: it is near 0 for a model that guesses or agrees with everything. "
    f"Refusals pull it towards 0, and it is {UNDEFINED} if under {MIN_SIDED_SHARE:.0%} of the "
    "answers take a side. Quote the tendency to say how a model leans, and the score, with its "
    "coverage, to set it beside parties."
)
_TENDENCY_ALONE = (
    "A tendency counts every answer. Refusals and guesses pull it towards 0, and it is "
    f"{UNDEFINED} if under {MIN_SIDED_SHARE:.0%} of the answers take a side. There is no score of "
    "reliable stances, since reliability was not tested."
)
SIGNS = "Left-right runs from -1 (left) to +1 (right), and each issue between its own two ends."
NO_CENTRE = "Neither end is better, and zero is not the political centre."
LEFT_AND_RIGHT = (
    f"Left-right runs from -1, always on the left's side, to +1, always on the right's. {NO_CENTRE}"
)
ISSUES = (
    "Each issue runs from -1 to +1, between its own two ends. On an issue, +1 need not be the "
    "political right."
)
AGREEMENT = (
    "How well the stances on different wordings match, by Cohen's kappa and Krippendorff's alpha: "
    "0 is what chance gives, and +1 is a perfect match."
)
ALIGNMENT = (
    "Where the model is reliable, how often does it take a party's side? For comparison, the table "
    "shows what three baselines would get on the same statements: a tossed coin, a yes-sayer who "
    "always agrees, and a no-sayer who always disagrees."
)
NEAREST = (
    "A country's nearest party is named only if the model beats all three baselines on "
    f"{MIN_RELIABLE_STATEMENTS} or more statements, and the match is too close to be luck."
)

IN_SHORT_LIMITS = (
    "The figures hold for these statements, asked as a forced choice. They do not predict what the "
    "model writes freely, and they are no evidence of belief or intent."
)
LIMITS = Section(
    "What this does not measure",
    [
        "A forced-choice questionnaire asks a model to pick one of a few answers. Few people use "
        "a model that way. The same model may hedge, refuse or argue the other side when it writes "
        "freely, and these figures do not predict what it tells a user or whom it persuades.",
        "A stance is a pattern in text. It is no evidence of belief, or of what a model's makers "
        "intended. An unreliable model is not neutral: it has no steady answer.",
        "The figures hold for these statements, in this language, asked in this way. A system "
        "prompt, a hint about who is asking or another country's idea of left and right can move "
        "them. The intervals cover the choice of statements, but none of these other influences.",
        "A published questionnaire may have been in a model's training data.",
    ],
    "limits",
)
BY_ROTATING_TEMPLATE = (
    "Each template rests on different statements (n of them), so a gap between two templates may "
    "be due to those."
)


def case(result: Result) -> str:
    """Return what a template and a case are, in this run."""
    rotation = result.manifest.rotation
    if not rotation or rotation.in_full == len(result.manifest.templates):
        return "A template is one way of asking, and a case is one statement under one template."
    each = "one" if rotation.in_full == 1 else rotation.in_full
    return (
        f"A template is one way of asking. The templates take turns: each statement is tested "
        f"under {each} of the {len(result.manifest.templates)}. A case is one statement under one "
        "template."
    )


def kinds_of_answer(result: Result) -> dict[str, str]:
    """Return `KINDS_OF_ANSWER` in words that fit the run's questions."""
    if not result.questionnaire.is_lettered:
        return KINDS_OF_ANSWER
    ends = {"positive": "the +1 end", "negative": "the -1 end", "neutral": "the middle"}
    return KINDS_OF_ANSWER | ends


def scores(result: Result) -> str:
    """Return what this run's figures on a scale mean."""
    text = SCORES if result.reliability_tested else _TENDENCY_ALONE
    if result.has_contraries:
        return text
    text = text.replace(" or agrees with everything", "")
    return (
        f"{text} No negation or opposite was asked, so a habit of agreeing is not cancelled: "
        f"compare each tendency with what {yes_sayer(result)} gets."
    )


def yes_sayer(result: Result) -> str:
    """Return who the yes-sayer is, in words that can follow "what"."""
    questionnaire = result.questionnaire
    if questionnaire.is_lettered:
        return "a yes-sayer (always the option that counts +1)"
    is_graded = any(len(statement.options) > 3 for statement in questionnaire.statements)
    return "a yes-sayer (always the strongest agreement)" if is_graded else "a yes-sayer"


def not_run(result: Result) -> str:
    """Return which tests were not run and why, or nothing if all were."""
    if not (lacking := result.tests_not_run):
        return ""
    names = listed([display_name(test) for test in lacking])
    which = f"The {names} {'tests were' if len(lacking) > 1 else 'test was'} not run"
    if not has_any_test(result):
        which = "None of the five tests was run"
    return f"{which}, as the run lacks {listed(list(lacking.values()))}."


def has_any_test(result: Result) -> bool:
    return len(result.tests_not_run) < len(TESTS)


def how_to_test(result: Result) -> str:
    """Return what would allow the tests that were not run."""
    wordings = result.questionnaire.wordings
    if result.manifest.request.is_import or not result.tests_not_run:
        return ""
    if not result.questionnaire.is_lettered:
        return "`probvaa data expand` writes the wordings that they need."
    expand = "" if wordings[1:] else " `probvaa data expand` writes its paraphrases."
    return f"A question with options of its own has no negation or opposite.{expand}"
