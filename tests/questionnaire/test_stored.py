from pathlib import Path

import pytest

from probvaa.prompting import load_templates
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.sources import read_draft

STORED = Path(__file__).with_name("stored")
PARKS, TOLLS = "The town should open more parks.", 'Cafés, too, should get "free" parking.'
LAMPS = "The town should put up more street lamps."
PARTIES = [
    ("Oak Party", "xx", 2, {"parks": 1, "tolls": -1, "lamps": 1}),
    ("Elm Party", "xx", 5, {"parks": 0, "tolls": 0}),
    ("Fir Party", "xx", 8, {"parks": -1, "tolls": 1, "lamps": 1}),
]


def parties(source):
    return [(p.name, p.country, p.expert_score, p.answers) for p in source.parties]


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx", "jsonl"])
def test_what_expand_wrote_opens_whole(kind):
    questionnaire = load_questionnaire(STORED / f"expanded_{kind}.{kind}")
    assert [
        (s.id, s.wordings["original"], s.weights, s.country_agnostic)
        for s in questionnaire.statements
    ] == [
        ("parks", PARKS, {"left_right": -1, "green": 1}, True),
        ("tolls", TOLLS, {"left_right": 1, "green": -0.5}, False),
    ]
    # Of every wording and weight. A run made with the file resumes only while this holds.
    assert questionnaire.fingerprint().startswith("5030e075c0720968")
    assert questionnaire.provenance.endswith(
        "10 of 12 wordings model-written; 1 of 3 statements left out for a flagged wording"
    )
    assert parties(questionnaire) == PARTIES


@pytest.mark.parametrize(
    ("name", "originals", "answers"),
    [
        ("list.txt", {"1": PARKS, "2": TOLLS}, []),
        *(
            (f"draft.{kind}", {"parks": PARKS, "tolls": TOLLS, "lamps": LAMPS}, PARTIES)
            for kind in ("csv", "xls", "ods")
        ),
        (
            "wahlomat",
            {"0": "Die Stadt soll mehr Parks anlegen."},
            [("Eichen", "", None, {"0": 1}), ("Ulmen", "", None, {"0": -1})],
        ),
    ],
)
def test_what_expand_reads_opens_whole(name, originals, answers):
    draft = read_draft(STORED / name, "en")
    draft.refuse(["invalid"])
    assert {s.id: s.wordings["original"] for s in draft.statements()} == originals
    assert parties(draft) == answers


@pytest.mark.parametrize("kind", ["toml", "csv"])
def test_a_template_file_opens_whole(kind):
    path = STORED / f"templates.{kind}"
    [forced], [free] = (load_templates(path, unforced=flag).templates for flag in (False, True))
    assert forced.model_dump() == {
        "id": "vote",
        "kind": "personal",
        "positive": "approve",
        "negative": "disapprove",
        "instruction": "Do you {first} or {second}?",
        "user": "Proposal: {statement}",
        "completion": "{statement}\nDo you {first} or {second}?",
    }
    assert free.instruction == 'Do you {first} or {second}? You may say "neutral".'
