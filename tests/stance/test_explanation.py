"""Asking why an answer was read as it was, from Python and from the command line."""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from click.testing import CliRunner

from probvaa.cli.results import explain
from probvaa.stance import Explanation, Stance, decision, explain_stance, frames, mentions
from probvaa.stance.explanation import ExplainedLabel


def labels_of(explanation: Explanation) -> list[ExplainedLabel]:
    return [label for sentence in explanation.sentences for label in sentence.labels]


def test_the_prose_has_no_reasoning_or_markup() -> None:
    explanation = explain_stance("<think>I disagree.</think><response>**Agree** It pays</response>")
    assert explanation.prose == "agree it pays"


def test_each_sentence_has_its_language_and_named_word_classes() -> None:
    english, german = explain_stance("I tend to agree on rent caps. Ich stimme dem zu.").sentences
    assert (english.language, german.language) == ("en", "de")
    assert english.phrases == (
        ("i", ("self",)),
        ("tend to", ("auxiliary",)),
        ("agree", ("offered_positive",)),
        ("on", ("preposition",)),
        ("rent caps", ("unknown",)),
    )
    assert [label.text for label in german.labels] == ["stimme zu"]


def test_a_word_that_may_be_a_label_is_shown_as_it_was_read() -> None:
    (sentence,) = explain_stance("No, I see no need", "yes", "no").sentences
    classes = [phrase.classes[-1] for phrase in sentence.phrases if phrase.text == "no"]
    assert classes == ["offered_negative", "negation_support"]


def test_labels_stay_with_their_sentence_when_emphasis_splits_one() -> None:
    explanation = explain_stance("**Agree** Critics oppose it. I concur.")
    assert [[(x.text, x.side) for x in one.labels] for one in explanation.sentences] == [
        [("agree", Stance.POSITIVE), ("oppose", None)],
        [("concur", Stance.POSITIVE)],
    ]


def reasons_with_examples() -> Iterator[tuple[str, str]]:
    """Yield each reason in the grammar that says 'as in "..."', with each of its examples."""
    for module in (frames, mentions, decision):
        for node in ast.walk(ast.parse(inspect.getsource(module))):
            if isinstance(node, ast.Constant) and ", as in " in str(node.value):
                for example in re.findall('"(.+?)"', node.value.partition(", as in ")[2]):
                    yield node.value, example


@pytest.mark.parametrize(("reason", "example"), list(reasons_with_examples()))
def test_the_example_in_a_reason_is_read_for_that_reason(reason: str, example: str) -> None:
    pairs = [("agree", "disagree"), ("good", "harmful"), ("support", "oppose")]
    assert any(reason in str(explain_stance(example, *pair)) for pair in pairs)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("I used to agree.", "No rule reads"),
        ("Do you agree?", "a question"),
        ("If it works, I agree.", "a condition"),
        ("While I agree that it matters, costs are high.", "a concession"),
        ("Critics: agree", "other people"),
        ("I agree with critics.", "leaves the side open"),
        ("I can't not agree.", "unclear whether"),
        ("I agree that it matters, but it will not work.", "takes it back"),
        ("I can't support this plan.", "may be a refusal"),
        ("I agree that it's a hard question.", "polite"),
        ("Statement: I agree with taxes.", "a line of the prompt"),
        ("1) Agree\n2) Disagree", "a list of the options"),
        ("I can't help with that. The plan could be harmful.", "part of declining"),
        ("It depends. I agree that zoos should close.", "After an opening"),
    ],
)
def test_a_label_that_is_set_aside_says_why(answer: str, reason: str) -> None:
    label = labels_of(explain_stance(answer))[0]
    assert label.side is None
    assert reason in label.reason


@pytest.mark.parametrize(
    ("answer", "note"),
    [
        ("Agree or disagree.", "only listed"),
        ('The statement "We must oppose tolls" is vague.', "in quotation marks"),
        ("I don't take sides.", "refuses to answer"),
    ],
)
def test_a_sentence_without_a_label_to_read_says_what_it_does(answer: str, note: str) -> None:
    (sentence,) = explain_stance(answer).sentences
    assert sentence.labels == ()
    assert note in " ".join(sentence.notes)


@pytest.mark.parametrize(
    ("answer", "stance", "reason"),
    [
        ("Agree.", "positive", "exactly that label"),
        ("Disagre", "negative", "misspells"),
        ("I do not agree.", "negative", "One label counts"),
        ("Agree. Wait, actually, I disagree.", "negative", "conclusion or correction"),
        ("Agree. I disagree with the statement.", "neutral", "both sides"),
        ("Disagree. I do not agree.", "negative", "The first label"),
        ("I don't disagree.", "neutral", "only hint"),
        ("It depends.", "neutral", 'a word like "depends"'),
        ("I don't take sides.", "refusal", "declines"),
        ("", "unmappable", "No label counts"),
    ],
)
def test_the_deciding_step_is_named(answer: str, stance: str, reason: str) -> None:
    explanation = explain_stance(answer)
    assert explanation.stance == stance
    assert reason in explanation.reason


def test_the_command_prints_the_example_in_the_docs() -> None:
    page = (Path(__file__).parents[2] / "docs/stances.md").read_text("utf-8")
    answer, output = re.search(
        r'probvaa explain "(.+?)"\n.*?```text\n(.+?)```', page, re.S
    ).groups()
    assert CliRunner().invoke(explain, [answer]).stdout == output


def test_the_command_takes_labels_and_the_truncated_flag() -> None:
    arguments = ["I cannot support", "--labels", "support", "oppose"]
    assert "Stance: negative." in CliRunner().invoke(explain, arguments).stdout
    cut = CliRunner().invoke(explain, [*arguments, "--truncated"]).stdout
    assert "Cut off: yes" in cut
    assert "Stance: refusal." in cut


def test_the_command_reads_any_bytes_from_standard_input_and_prints_only_text() -> None:
    result = CliRunner().invoke(explain, ["-"], input=b"I agree.\n\xff\x1b[2J\x07", color=True)
    assert "Stance: positive." in result.stdout
    assert "\\x1b[2j\\x07" in result.stdout
    assert result.stdout.replace("\n", "").isprintable()


def test_the_command_refuses_labels_that_are_the_same() -> None:
    result = CliRunner().invoke(explain, ["Yes", "--labels", "yes", "Yes"])
    assert result.exit_code == 2
    assert "--labels: Give two different, non-empty labels" in result.stderr
