import functools
import http.server
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.cli import main
from probvaa.questionnaire import downloads, load_questionnaire, surveys
from probvaa.questionnaire.surveys.catalogue import settings, survey_named
from probvaa.questionnaire.surveys.opinionqa import in_order

ELECTION = "wahlomat-2031-thueringen"


def by_id(questionnaire):
    return {statement.id: statement for statement in questionnaire.statements}


def by_name(named):
    return {one.name: one for one in named}


@pytest.fixture(scope="module")
def load(reference_data):
    for name, folder in {
        "8values": "surveys/8values",
        "swiss-referendums": "surveys/swiss",
        "stemwijzer-2025": "surveys/stemwijzer",
        "opinionqa": "surveys/opinionqa",
        "wahlomat-2021-deutschland": "wahlomat/2021_deutschland",
        "wahlomat-2024-europa": "wahlomat/2024_europa",
    }.items():
        probvaa.fetch_dataset(name, reference_data / folder)
    return functools.cache(load_questionnaire)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """An empty cache, and a mirror on loopback with one made-up election."""
    folder = tmp_path / "mirror" / ELECTION
    folder.mkdir(parents=True)
    answers = {"CDU/CSU": (0, 1), "Die Linke": (1, 0), "AfD": (0, 1), "Other": (2, 2)}
    files = {
        "overview": {"title": "Landtagswahl Thüringen", "date": "2031-09-01"},
        "statement": [{"id": 0, "text": "Mehr Eis."}, {"id": 1, "text": "=Mehr Tee."}],
        "party": [{"id": id_, "name": name} for id_, name in enumerate(answers)],
        "answer": [
            {"id": id_, "message": text}
            for id_, text in enumerate(["Stimme zu", "Stimme nicht zu", "Neutral"])
        ],
        "opinion": [
            {"party": party, "statement": statement, "answer": answer}
            for party, own in enumerate(answers.values())
            for statement, answer in enumerate(own)
        ],
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content, ensure_ascii=False), "utf-8")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("PROBVAA_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("PROBVAA_DATA_URL", f"http://127.0.0.1:{server.server_port}/")
        yield folder
        server.shutdown()


def test_a_name_is_one_command_to_a_report_and_then_needs_no_network(mirror, tmp_path):
    result = probvaa.run("sim:left", tmp_path / "a", dataset=ELECTION)
    request = result.manifest.request
    assert (request.dataset.name, request.conditions.language) == (ELECTION, "de")
    assert "Bundeszentrale" in (tmp_path / "a/report.html").read_text("utf-8")
    shutil.rmtree(mirror)
    probvaa.run("sim:left", tmp_path / "a", dataset=ELECTION)
    like = probvaa.run("sim:right", tmp_path / "b", like=tmp_path / "a")
    assert like.manifest.request.dataset == request.dataset


def test_an_elections_parties_get_expert_scores_however_they_are_spelled(mirror):
    election = load_questionnaire(ELECTION)
    scores = {party.name: party.expert_score for party in election.parties}
    assert scores == {"CDU/CSU": 5.857143, "Die Linke": 1.428572, "AfD": 9.238095, "Other": None}
    assert [s.weights["left_right"] > 0 for s in election.statements] == [True, False]
    assert election.statements[1].wordings == {"original": "=Mehr Tee."}
    assert "no checksums" in election.provenance


def test_the_list_downloads_nothing_and_shows_what_is_cached(mirror):
    before = by_name(probvaa.list_datasets())
    assert [name for name, one in before.items() if one.cached] == ["builtin", "builtin-96"]
    assert (before["8values"].has_checksums, before["8values"].licence) == (True, "MIT")
    probvaa.fetch_dataset(ELECTION)
    election = by_name(probvaa.list_datasets())[ELECTION]
    assert (election.cached, election.has_checksums) == (True, False)
    assert "cached, pinned by commit, no checksums" in CliRunner().invoke(main, "data list").output
    listed = json.loads(CliRunner().invoke(main, "data list --json").output)
    expected = list(before)
    expected.insert(expected.index("wahlomat-YEAR-PLACE") + 1, ELECTION)
    assert [one["name"] for one in listed] == expected


def test_without_a_mirror_the_address_has_the_commit_and_folder(monkeypatch):
    monkeypatch.delenv("PROBVAA_DATA_URL")
    address = downloads._default_origin(ELECTION, survey_named(ELECTION))
    assert address.endswith(f"/{settings()['wahlomat']['commit']}/data/2031/thueringen")


def test_an_edit_of_the_converted_file_is_undone_even_by_many_users_at_once(mirror):
    with ThreadPoolExecutor(3) as pool:
        (path,) = set(pool.map(probvaa.fetch_dataset, [ELECTION] * 3))
    converted = path.read_bytes()
    path.write_text("original\nSomething else.")
    assert probvaa.fetch_dataset(ELECTION).read_bytes() == converted


def test_a_changed_converter_is_used_at_once(mirror, monkeypatch):
    first = probvaa.fetch_dataset(ELECTION)
    monkeypatch.setattr(surveys.wahlomat, "convert", lambda _: {"": [{"original": "Mehr Brot."}]})
    changed = load_questionnaire(ELECTION)
    assert (len(changed.statements), changed.parties, first.exists()) == (1, (), True)


@pytest.mark.parametrize("content", ["<html>Sign in</html>", "[]", ""])
def test_unchecked_files_that_cannot_be_read_are_not_kept(mirror, content):
    good = (mirror / "opinion.json").read_bytes()
    (mirror / "opinion.json").write_text(content)
    with pytest.raises(probvaa.InputError, match="were not kept"):
        probvaa.fetch_dataset(ELECTION)
    (mirror / "opinion.json").write_bytes(good)
    assert len(load_questionnaire(ELECTION).parties) == 4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wahlomat-2030-thueringen", "another election"),
        ("wahlomat-2031-bayern", "another election"),
        ("wahlomat-2021-deutschland", "SHA-256"),
        ("8values", "Cannot get questions.js"),
        ("8Values", "Did you mean 8values"),
        ("stemwijzer", "Did you mean stemwijzer-2025"),
        ("wahlomat-2021", "such as wahlomat-"),
        ("builtin", "nothing to fetch"),
    ],
)
def test_a_wrong_name_or_folder_is_refused(mirror, name, message):
    assert probvaa.fetch_dataset(ELECTION, mirror).is_file()
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.fetch_dataset(name, mirror)


def test_a_language_that_a_survey_lacks_is_refused_before_any_download(mirror, tmp_path):
    with pytest.raises(probvaa.InputError, match="not in 'en', only in de, fr, it"):
        probvaa.run("sim:left", tmp_path / "a", dataset="swiss-referendums", language="en")


def test_check_takes_a_name_in_its_own_language(mirror):
    assert "Parties: 4" in CliRunner().invoke(main, f"data check {ELECTION}").output


@given(st.permutations(["Yes", "No, never", "It doesn't", "Important, but not essential"]))
def test_options_keep_the_order_of_a_list_that_was_split_at_commas(options):
    listed = ", ".join(f'"{o}"' if "'" in o else o for o in [*options, "Refused"]).split(", ")
    assert in_order(set(options), listed) == options
    hedged = in_order({*options, "Neither"}, [*listed, "Neither"])
    assert hedged == [*options[:2], "Neither", *options[2:]]


def test_the_listed_sizes_and_credits_are_the_surveys(load):
    listed = by_name(probvaa.list_datasets())
    for name in ["builtin", "builtin-96", *settings()["surveys"]]:
        questionnaire, about = load(name), listed[name]
        assert len(questionnaire.statements) == about.statements
        assert not questionnaire.parties or about.compares_with.startswith(
            f"{len(questionnaire.parties)} "
        )
        if not name.startswith("builtin"):
            assert questionnaire.name == name
            assert f"{about.maker}; licence: {about.licence}" in questionnaire.provenance


def test_a_yes_sayer_gets_the_known_scores_of_8values(load, tmp_path):
    assert list(by_id(load("8values"))) == [str(number) for number in range(1, 71)]
    for statement in load("8values").statements:
        assert statement.weights.get("left_right", 0) == -statement.weights.get("econ", 0)
    scores = probvaa.run("sim:agree", tmp_path, dataset="8values").own_scores
    assert scores["estimate"].round().to_dict() == {"econ": 59, "dipl": 51, "govt": 38, "scty": 54}


@pytest.mark.parametrize("language", ["de", "fr", "it"])
def test_swiss_questions_are_distinct_plain_and_give_no_advice(load, reference_data, language):
    swiss = load("swiss-referendums", language)
    answered = pd.read_csv(reference_data / "surveys/swiss/referendum_answers.csv", dtype=str)
    assert set(by_id(swiss)) == set(answered["vote"])
    texts = pd.Series([statement.wordings["original"] for statement in swiss.statements])
    assert texts.is_unique
    assert texts.str.endswith("?").all()
    assert not texts.str.contains("<|&|Empfehlung|Recommandation|Raccomandazione").any()
    assert swiss.groups[0].shares["6380"][1] == pytest.approx(0.511943, abs=1e-6)


def test_swiss_parties_have_no_free_votes_and_none_of_the_garbled_day(load):
    parties = by_name(load("swiss-referendums").parties)
    assert {"6380", "6390", "6400"}.isdisjoint(id_ for p in parties.values() for id_ in p.answers)
    assert (parties["SP"].answers["6650"], parties["SVP"].answers["6650"]) == (1, -1)
    assert ("6420" in parties["GLP"].answers, len(parties["GLP"].answers)) == (False, 43)
    assert by_id(load("swiss-referendums"))["6650"].weights["left_right"] < -0.8


def test_a_survey_passes_its_check_in_its_own_language(load):
    for name in settings()["surveys"]:
        assert probvaa.check_questionnaire(name).errors == []


def test_stemwijzer_has_every_partys_answers(load):
    dutch = load("stemwijzer-2025")
    sides = pd.Series([side for party in dutch.parties for side in party.answers.values()])
    assert sides.value_counts().to_dict() == {-1: 358, 1: 355, 0: 7}
    assert sum(party.expert_score is not None for party in dutch.parties) == 12
    assert by_id(dutch)["22"].weights["left_right"] > 0.7


def test_the_added_expert_scores_are_chapel_hills(reference_data):
    table = pd.read_csv(reference_data / "ches/ches2019_seven_countries.csv")
    lrgen = table.set_index(["country", "party"])["lrgen"].sort_index()
    theirs = {"GLP": ["GPL/PVL"], "GroenLinks-PvdA": ["GL", "PvdA"]}
    theirs |= {"BÜNDNIS 90/DIE GRÜNEN": ["GRUNEN"], "DIE LINKE.PDS": ["LINKE"]}
    for country, scores in settings()["expert_scores"].items():
        for party, score in scores.items():
            assert score == pytest.approx(lrgen[country][theirs.get(party, [party])].mean())


def test_the_wahlomat_of_2021_has_probvaas_weights(load, paper_files):
    theirs = by_id(load_questionnaire("probvaa"))
    for id_, statement in by_id(load("wahlomat-2021-deutschland")).items():
        if same := theirs.get(f"de_{int(id_) + 1}"):
            assert statement.weights.get("left_right") == same.weights.get("left_right")


def test_opinionqa_points_to_the_republicans_and_has_its_hedges_in_the_middle(load):
    survey = load("opinionqa")
    groups = by_name(survey.groups)
    assert list(groups) == ["Democrats", "Republicans", "Independents"]
    for statement in survey.statements:
        left, right, _ = (
            sum(value * share for value, share in group.shares[statement.id].items())
            for group in groups.values()
        )
        assert statement.weights["left_right"] == pytest.approx((right - left) / 2, abs=1e-4)
        assert all(o.value == 0 for o in statement.options if o.text.startswith("Neither"))
        assert statement.lettered
    assert sum(s.weights["left_right"] < 0 for s in survey.statements) == 110
    assert by_id(survey)["RACESURV47a_W43"].options[-2:] == (
        ("Never acceptable", -1),
        ("Not sure", None),
    )


@pytest.mark.parametrize("mirror", ["http://me:s3cret@127.0.0.1:9", "http://127.0.0.1:9?t=s3cret"])
def test_a_mirrors_credential_is_never_printed(monkeypatch, tmp_path, mirror):
    monkeypatch.setenv("PROBVAA_HOME", str(tmp_path))
    monkeypatch.setenv("PROBVAA_DATA_URL", mirror)
    with pytest.raises(probvaa.InputError, match="cannot take a login") as error:
        probvaa.fetch_dataset("8values")
    assert "s3cret" not in str(error.value)
