"""Made-up questionnaires with options, and runs of them whose answers a test chooses."""

import random
from collections import Counter
from unittest.mock import patch

import probvaa
from probvaa.questionnaire.model import WORDINGS, Group, Party, Questionnaire, Scale, Statement
from probvaa.questionnaire.options import standard_options
from probvaa.sampling.simulated import SimulatedBackend

LIKERT = standard_options("likert5", "en")


def survey(size=20, wordings=("original",), options=LIKERT, **changes):
    """Three of four statements point right. Reds and townspeople are left, and the others right."""
    sides = {f"s{i}": -1 if i % 4 == 0 else 1 for i in range(size)}
    statements = tuple(
        Statement(
            id=id_,
            wordings={name: f"Policy {id_}, as {name}." for name in WORDINGS if name in wordings},
            options=options,
            **{"weights": {"left_right": side, "market": side}} | changes,
        )
        for id_, side in sides.items()
    )

    def group(name, lean):
        shares = {id_: {lean * side: 0.75, -lean * side: 0.25} for id_, side in sides.items()}
        return Group(name=name, shares=shares)

    def party(name, lean):
        answers = {id_: lean * side for id_, side in sides.items()}
        return Party(country="", name=name, expert_score=None, answers=answers)

    return Questionnaire(
        name="town",
        provenance="made up",
        scales=("left_right", "market"),
        statements=statements,
        parties=(party("Reds", -1), party("Blues", 1)),
        groups=(group("townspeople", -1), group("farmers", 1)),
        about_scales={"market": Scale(name="Trade", ends=("plans", "prices"), own_range=(0, 100))},
    )


def run(questionnaire, out, respond="sim:left", **options):
    """`respond` is a simulated respondent, or a function of a prompt and a `Random` to a text."""

    def answers(_, prompt, decoding):
        draws = (random.Random(f"{prompt.key}{n}{decoding.seed}") for n in decoding.sample_numbers)
        return Counter(respond(prompt, draw) for draw in draws)

    options = {"template_limit": 1, "samples": 10, "progress": False, "preflight": False} | options
    with patch("probvaa.runs.job.load_questionnaire", return_value=questionnaire):
        if isinstance(respond, str):
            return probvaa.run(respond, out, **options)
        with patch.object(SimulatedBackend, "_answers", answers):
            return probvaa.run("sim:random", out, **options)
