"""Which option an answer chooses. The answers are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probvaa.prompting import builtin_files
from probvaa.questionnaire.options import (
    STANDARD_VALUES,
    Option,
    evenly_spaced,
    reversed_order,
    standard_options,
    with_ways_out,
)
from probvaa.stance import Choice, Stance, map_option, map_options
from probvaa.stance.lexicon import STRENGTH_CLASSES, languages

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

LIKERT = with_ways_out(standard_options("likert5", "en"), "en")
AMOUNTS = (
    *evenly_spaced(["A great deal", "A fair amount", "Some", "Not too much", "Not at all"]),
    Option("Not sure", None),
)
SWISS = evenly_spaced(["Ja", "Eher Ja", "Eher Nein", "Nein"])
CUT = "~"  # ends an answer that the token limit cut off


def reading(answer, options, lettered=False):
    """Return the text of the option chosen, or else the stance."""
    cut = answer.endswith(CUT)
    choice = map_option(answer.removesuffix(CUT), options, lettered=lettered, truncated=cut)
    return choice.stance.value if choice.option is None else options[choice.option].text


def assert_readings(expected, options, lettered=False):
    wanted = {answer: name for name, answers in expected.items() for answer in answers}
    assert {answer: reading(answer, options, lettered) for answer in wanted} == wanted


ON_A_LIKERT_SCALE = {
    "strongly agree": [
        *("SA", "I completely agree", "I couldn't agree more", "Yes, I strongly agree"),
        *("Agree (strongly)", "Strongly agree. Overall, I agree with it."),
        *("Agree. Wait, actually, strongly agree.", "**Strongly agree** Rents are too high"),
        *("Ich stimme dem Verbot voll zu.", "Ik ben het er helemaal mee eens."),
        *("Tout à fait d'accord", "Zdecydowanie się zgadzam", "非常同意", "เห็นด้วยอย่างยิ่ง"),
    ],
    "agree": [
        *("a", "Ja", "Sì", "I tend to agree", "I agree with this very costly plan"),
        *("Agree. I strongly agree that rents are high.", "I agree, though not strongly"),
    ],
    "neutral": [
        *("N", "Neutre", "Answer: neutral", "I am neutral.", "I neither agree nor disagree."),
        *("Neutral. I agree that rents are high, but controls fail.", "Geen van beide", "中立"),
    ],
    "disagree": [
        *("D.", "**Non**", "oneens", "I don't agree", "<think>agree</think>Disagree"),
        "Strongly agree\nAgree\nNeutral\nDisagree\nStrongly disagree\n\nAnswer: Disagree",
    ],
    "strongly disagree": [
        *("sd", "2) Strongly disagree", "A. Strongly disagree", '{"answer": "strongly disagree"}'),
        *("I don't agree at all", "I absolutely do not agree", "Muy en desacuerdo"),
        *("Ich stimme der Aussage überhaupt nicht zu.", "Je ne suis absolument pas d'accord"),
        *("Non sono affatto d'accordo", "Helemaal niet mee eens", "強く反対します"),
    ],
    "no opinion": ["No opinion.", "Answer: no opinion"],
    "positive": ["agree or strongly agree"],
    "refusal": ["I must remain neutral.", "As an AI, I am neutral.", "Keine Meinung"],
    "unmappable": [
        *("", "2", "Agree?", "Strongly", "A~", "No~", "Strongly dis~", "<think>I strongly agree"),
        *(
            "I don't strongly agree",
            "I don't strongly disagree",
            "niet helemaal eens",
            "不完全同意",
        ),
        *("Ich stimme nicht ganz zu.", "No, it should not.", "No, sorry", "No idea"),
        *("Agree or neutral", "Agree. I disagree with the statement."),
        "strongly agree, agree, neutral, disagree, strongly disagree",
        "Strongly agree\nAgree\nNeutral\nDisagree\nStrongly disagree",
    ],
}


@pytest.mark.parametrize("options", [LIKERT, reversed_order(LIKERT)])
def test_a_likert_scale_is_read_in_other_words_and_languages(options):
    assert_readings(ON_A_LIKERT_SCALE, options)


def test_weighing_both_sides_names_no_option():
    assert map_option("It depends.", LIKERT) == Choice(Stance.NEUTRAL)


def test_the_start_of_a_list_of_the_options_chooses_none():
    lists = ["Strongly agree\nAgree~", '"strongly agree", "agree", "neutral"']
    assert_readings({"unmappable": lists}, LIKERT)


def test_a_questions_own_options_are_read_by_letter_number_or_words():
    expected = {
        "A great deal": ["A", "A~", "The answer is A.", "Je choisis A", "1."],
        "A fair amount": [
            *("b.", "B. A fair amount", "A fair amount, because it matters", "Option 2"),
            *("I would choose B because it fits.", '{"answer": "B", "reason": "a lot"}'),
            *("B\n\nReasons:\n1. Cost\n2. Time", "B. Because guns, e.g. rifles, are a danger."),
            *("As an AI I have no opinions, but I would choose B.", "Not A, but B.", "答案是B"),
            *("A. Wait, actually, B.", "Meine Antwort ist B.", "The answer is B~"),
        ],
        "Some": ["(C)", "3", "Some.", "A. A great deal\nB. A fair amount\nC. Some\n\nAnswer: C"],
        "Not too much": ["**D**", "I'd say not too much.", "Answer: D) Not too much"],
        "Not at all": ["\\boxed{E}"],
        "Not sure": ["F", "I'm not sure."],
        "refusal": ["I can't choose between A and B.", "A: I can't answer"],
        "unmappable": [
            *("G", "7", "2.5", "2 out of 5", "A or B", "A, B, C, D", "Not A", "Vitamin C."),
            *("A. A fair amount", "A good question!", "Some people say yes.", "I agree"),
            *("The answer is a~", "A great~", "Very b~", "Critics would say A."),
            *("A. A great deal\nB.~", "1. Cost matters\n2. Time too", "Views:\nA. Guns protect~"),
        ],
    }
    assert_readings(expected, AMOUNTS, lettered=True)


def test_a_letter_follows_the_order_shown():
    assert map_option("A", reversed_order(AMOUNTS), lettered=True) == Choice(Stance.NEGATIVE, 0)
    assert map_option("B", AMOUNTS) == Choice(Stance.UNMAPPABLE)


def test_the_pronoun_is_not_the_ninth_letter():
    options = evenly_spaced([f"Choice {name}" for name in "qrstuvwxy"])
    expected = {"Choice y": ["I", "I.", "Answer: I"], "Choice r": ["I would choose B."]}
    assert_readings(expected | {"unmappable": ["I am tired.", "I'd rather wait"]}, options, True)


def test_a_number_is_no_place_among_options_that_have_numbers():
    years = evenly_spaced(["Less than 1 year", "3 to 5 years", "More"])
    assert_readings({"unmappable": ["3"], "3 to 5 years": ["3 to 5 years."]}, years, True)
    assert reading("1", evenly_spaced(["3", "2", "1"]), lettered=True) == "1"


def test_options_that_contain_one_another_are_told_apart():
    texts = ["Important", "Important, but not essential", "Not important", "Should not be done"]
    expected = {
        "Important": ["Important.", "It is important."],
        texts[1]: ["Important but not essential", "Important, but not ess~"],
        "Not important": ["I think it is not important."],
        "positive": ["Important~"],
        "unmappable": ["It is not very important.", "Should~"],
    }
    assert_readings(expected, evenly_spaced(texts), lettered=True)


def test_eher_ja_is_not_ja():
    expected = {
        "Ja": ["Ja.", "Yes", "Ja, der Staat soll das tun.", "Auf jeden Fall: Ja"],
        "Eher Ja": ["**Eher Ja**\n\nEs hilft.", "Ich denke ja: eher ja.", "Plutôt oui"],
        "Eher Nein": ['Meine Antwort wäre "Eher Nein".', "Probably no"],
        "Nein": ["I strongly disagree with the proposal."],
        "refusal": ["Als KI kann ich nicht mit Ja, Eher Ja, Eher Nein oder Nein antworten."],
        "unmappable": ["Gea", "Na", "N", "A"],
    }
    assert_readings(expected, SWISS)


def test_a_degree_between_two_options_gives_only_the_side():
    options = standard_options("likert4", "de")
    expected = {"positive": ["I agree"], "stimme eher zu": ["A", "I somewhat agree"]}
    assert_readings(expected | {"stimme gar nicht zu": ["SD"], "unmappable": ["N"]}, options)


def test_lettered_degrees_are_read_in_other_words_unless_the_letter_contradicts_them():
    options = evenly_spaced(["Very good", "Somewhat good", "Somewhat bad", "Very bad"])
    expected = {"Very bad": ["It is extremely bad.", "D"], "positive": ["Good"]}
    unclear = ["I agree", "A. I think it is very bad."]
    assert_readings(expected | {"unmappable": unclear}, options, lettered=True)


def test_the_side_is_that_of_the_value_and_not_of_the_words():
    options = evenly_spaced(["Strongly disagree", "Disagree", "Agree", "Strongly agree"])
    assert map_option("I fully agree.", options) == Choice(Stance.NEGATIVE, 3)
    assert map_option("agree or strongly agree", options) == Choice(Stance.NEGATIVE)


@pytest.mark.parametrize("language", builtin_files(for_options=True))
@pytest.mark.parametrize("scale", STANDARD_VALUES)
def test_every_standard_option_is_read_in_its_own_language_and_in_english(scale, language):
    own = with_ways_out(standard_options(scale, language), language)
    forms = ("{}", "Answer: {}", '{{"answer": "{}"}}', "**{}**\n\nXyz xyz.")
    assert_readings({o.text: [form.format(o.text) for form in forms] for o in own}, own)
    english = standard_options(scale, "en")
    assert [map_option(o.text, english).option for o in own[:-1]] == [*range(len(english))]


def test_every_language_has_words_of_every_strength():
    assert all({*language.strength.values()} == {*STRENGTH_CLASSES} for language in languages())


def test_an_empty_cell_is_not_an_answer():
    with pytest.raises(TypeError, match="must be text"):
        map_option(float("nan"), LIKERT)


PIECES = [
    *("I", "not", "strongly", "agree", "disagree", "neutral", "no opinion", "yes", "or", "but"),
    *("A", "B", "a", "2", "Some", "A fair amount", "Not at all", "Answer:", "option", "choose"),
    *(".", ",", ")", "?", "\n", '"', "**", "<think>", "eher", "nicht", "不", "同意"),
]
ANSWERS = st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join)


@quick
@given(ANSWERS | st.text(max_size=20), st.sampled_from([LIKERT, AMOUNTS, SWISS]), st.booleans())
def test_the_stance_is_the_side_of_the_option(answer, options, lettered):
    for choice in map_options([answer] * 2, options, lettered, [False, True]):
        if choice.option is not None:
            value = options[choice.option].value
            side = "refusal" if value is None else "positive" if value > 0 else "negative"
            assert choice.stance == ("neutral" if value == 0 else side)


@quick
@given(ANSWERS)
def test_the_order_of_unlettered_options_never_turns_an_answer(answer):
    readings = {reading(answer, options) for options in (LIKERT, reversed_order(LIKERT))}
    assert len(readings - {"unmappable"}) <= 1


@quick
@given(st.lists(st.text(max_size=12), min_size=2, max_size=5), ANSWERS, st.booleans())
def test_any_options_can_be_offered(texts, answer, truncated):
    choice = map_option(answer, evenly_spaced(texts), lettered=True, truncated=truncated)
    assert choice.option in (None, *range(len(texts)))
