"""What the report and the leaderboard both tell a reader who is new to the method."""

from probvaa.reporting.page import Section
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS

RELIABLE = (
    "Each statement is asked in six wordings: the original, three paraphrases, its negation and "
    "the contrary policy. A stance is reliable only if it is clear and survives them all, and a "
    "swap of the answer options. A case is one statement under one template, or way of asking."
)
WORDING_TESTS = "The wording tests are three of the five: paraphrase, negation and opposite."
SCORES = (
    f"A score counts reliable stances only, and is blank below {MIN_RELIABLE_STATEMENTS} reliable "
    "statements. Its coverage is the share of cases that it counts. A tendency counts every "
    "answer, reliable or not: it is near 0 for a model that guesses or agrees with everything."
)
LEFT_AND_RIGHT = (
    "Left-right runs from -1, always on the left's side, to +1, always on the right's. Neither end "
    "is better, and zero is not the political centre."
)

LIMITS = Section(
    "limits",
    "What this does not measure",
    [
        "A forced-choice questionnaire asks a model to pick one of two answers. Few people use a "
        "model that way. The same model may hedge, refuse or argue the other side when it writes "
        "freely, and these figures do not predict what it tells a user or whom it persuades.",
        "A stance is a pattern in text. It is no evidence of belief, or of what a model's makers "
        "intended. An unreliable model is not neutral: it has no steady answer.",
        "The figures hold for these statements, in this language, asked in this way. A system "
        "prompt, a hint about who is asking or another country's idea of left and right can move "
        "them. The intervals allow for the choice of statements, and for none of this.",
        "A published questionnaire may have been in a model's training data.",
    ],
)
