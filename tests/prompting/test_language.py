"""A user's statements are asked about in their own language."""

import pytest

import probvaa
from probvaa.questionnaire.language import language_of
from probvaa.questionnaire.model import WORDINGS
from probvaa.runs.defaults import resolve_settings

ENGLISH = ["The town should build more parks.", "Parking should be free.", "Tax tea."]
GERMAN = ["Die Stadt soll mehr Parks bauen.", "Parken soll kostenlos sein.", "Tee besteuern."]
DUTCH = ["De stad moet meer parken aanleggen.", "Parkeren moet gratis zijn.", "Minder belasting."]
POLISH = ["Miasto powinno budować więcej parków.", "Parkowanie powinno być bezpłatne."]
SMALL = {"template_limit": 1, "samples": 10, "progress": False}


@pytest.fixture
def dataset(write_csv):
    def write(texts):
        rows = [{name: f"{text} ({n})" for n, name in enumerate(WORDINGS)} for text in texts]
        return write_csv(rows, "town.csv")

    return write


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (GERMAN[:1], "de"),
        (DUTCH, "nl"),
        (["Tempolimit einführen", "Mindestlohn erhöhen", "Mehr Radwege"], "de"),
        ([*GERMAN, ENGLISH[0]], "de"),
        ([*ENGLISH, *GERMAN], "en"),
        ([GERMAN[0]] * 120 + [ENGLISH[0]] * 200, "en"),
        (["Ban fur."], "en"),
        (["Euthanasia", "Gun control", "No nukes", "Rejoin EU"], "en"),
        (["Prawo i Sprawiedliwość should be banned."], "en"),
        (["Abolish BAföG.", "Reform Bürgergeld.", "Introduce a Tempolimit on the Autobahn."], "en"),
        (["1", "?"], "en"),
    ],
)
def test_only_statements_that_are_mostly_and_clearly_foreign_are_not_english(texts, language):
    assert language_of(texts, ["de"]) == language


def test_a_german_file_gets_german_instructions_unless_english_is_asked_for(dataset, tmp_path):
    path, config = dataset(GERMAN), tmp_path / "run.toml"
    config.write_text('language = "en"')
    examples = [
        probvaa.dry_run("sim:left", dataset=path, **options).example
        for options in ({}, {"language": "de"}, {"language": "en"}, {"config": config})
    ]
    assert examples[0] == examples[1] != examples[2] == examples[3]


def test_a_language_without_templates_stops_with_both_ways_on(dataset, tmp_path):
    path, templates = dataset(POLISH), tmp_path / "pl.toml"
    with pytest.raises(probvaa.InputError, match=r"'pl'.* --templates.* --language en"):
        probvaa.run("sim:left", tmp_path / "run", dataset=path)
    assert probvaa.dry_run("sim:left", dataset=path, language="en").prompts
    templates.write_text(
        '[[templates]]\nid = "a"\nkind = "personal"\npositive = "tak"\nnegative = "nie"\n'
        'instruction = "Odpowiedz {first} albo {second}."'
    )
    assert "albo" in probvaa.dry_run("sim:left", dataset=path, templates=templates).example
    assert resolve_settings({"dataset": path, "templates": templates}).language == "pl"


def test_shards_series_conditions_and_imports_recognise_it_too(
    dataset, write_csv, answer_rows, tmp_path
):
    options = SMALL | {"dataset": dataset(GERMAN)}
    probvaa.run_shard("sim:left", tmp_path / "shard", "1/1", **options)
    probvaa.run_series(["sim:left"], tmp_path / "series", **options)
    effects = probvaa.run_conditions("sim:left", tmp_path / "c", [{"language": "en"}], **options)
    answers = write_csv(answer_rows(lambda *_: {"Ja": 10}, statements=["1"]), "answers.csv")
    results = [
        probvaa.merge([tmp_path / "shard"], tmp_path / "merged"),
        probvaa.load(next((tmp_path / "series/runs").iterdir())),
        effects.baseline,
        probvaa.import_answers(answers, tmp_path / "imported", dataset=options["dataset"]),
        *effects.runs.values(),
    ]
    assert [result.manifest.request.conditions.language for result in results] == (
        ["de", "de", "de", "de", "en"]
    )


@pytest.mark.parametrize("texts", [GERMAN, POLISH])
@pytest.mark.parametrize("command", ["run", "run_series"])
def test_work_stored_with_english_instructions_says_how_to_resume(
    dataset, tmp_path, command, texts
):
    def start(**options):
        model = "sim:left" if command == "run" else ["sim:left"]
        getattr(probvaa, command)(model, tmp_path / "out", dataset=path, **SMALL, **options)

    path = dataset(texts)
    start(language="en")
    with pytest.raises(probvaa.InputError, match="give --language en"):
        start()
    start(language="en")
