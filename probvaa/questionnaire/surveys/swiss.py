"""Convert the Swiss federal referendums, with the parties' recommendations and the results."""

import html
import re
from pathlib import Path
from typing import Any

from probvaa.questionnaire.surveys.catalogue import settings
from probvaa.questionnaire.surveys.tables import Rows, Tables, group_rows, party_rows, read_json

_MAIN_QUESTION = 1  # 2 is a counter-proposal, which has no summary, and 3 is a tie-break
_ANSWERS = {"Ja": "yes", "Nein": "no"}  # a free vote is no answer
# The source garbles this day's recommendations. It has the Federal Council say yes to the ban on
# face coverings, although the same record's summary quotes its no.
_GARBLED_DAY = "2021-03-07"


def convert(folder: Path, language: str) -> Tables:
    all_votes = read_json(folder / "volksabstimmungen.json")
    votes = {v["vorlagenId"]: v for v in all_votes if v["geschaeftsSubTypId"] == _MAIN_QUESTION}
    statements: Rows = [
        {"statement": id_, "original": _question(vote, language), "options": "yes/no"}
        for id_, vote in votes.items()
    ]
    answers = (
        (party["name"].replace("glp", "GLP"), id_, _ANSWERS[party["parole"]])
        for id_, vote in votes.items()
        for party in vote["parolen"]["parties"]
        if party["parole"] in _ANSWERS and vote["abstimmtag"] != _GARBLED_DAY
    )
    voters: Rows = []
    for id_, vote in votes.items():
        result = vote["resultat"]
        # The options are named by their places, which are the same in every language.
        counts = {"1": result["jaStimmenAbsolut"], "2": result["neinStimmenAbsolut"]}
        voters += group_rows("Swiss voters", id_, counts)
    return {"": statements, ".parties": party_rows("ch", answers), ".groups": voters}


def _question(vote: dict[str, Any], language: str) -> str:
    """Return a vote's title, its background and its proposal, and then the question."""
    # The summary alternates headings and paragraphs. The later ones say how to vote.
    _, background, _, proposal, *_ = vote["texts"][language][0]["content"]
    title = f"{vote['titel'].strip()}." if language == "de" else ""  # the source has no other
    questions = settings()["swiss_questions"][language]
    question = questions.get(str(vote["vorlagenId"]), questions["usual"])
    text = " ".join([title, background, proposal, question])
    return " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", text)).split())
