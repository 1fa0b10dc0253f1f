import functools
import hashlib
import http.server
import threading

import numpy as np
import pandas as pd
import pytest

import probvaa
from probvaa.questionnaire import load_questionnaire, paper
from probvaa.questionnaire.model import balanced_subset
from probvaa.questionnaire.paper import ISSUES
from probvaa.scoring.parties import alignment


@pytest.fixture(scope="module")
def questionnaire(paper_files):
    return load_questionnaire("probvaa")


def test_it_has_the_papers_statements(questionnaire):
    statements = questionnaire.statements
    weighted = [statement for statement in statements if "left_right" in statement.weights]
    assert (len(statements), len(weighted)) == (239, 194)
    assert "hu" not in {statement.country for statement in weighted}
    assert sum(statement.country_agnostic for statement in statements) == 102


def test_expert_scores_are_chapel_hills(questionnaire, reference_data):
    table = pd.read_csv(reference_data / "ches/probvaa_parties.csv", index_col=["country", "party"])
    ours = {(p.country, p.name): p.expert_score for p in questionnaire.parties if p.expert_score}
    assert ours == pytest.approx(table["lrgen"].to_dict())


def test_parties_scored_on_the_others_weights_follow_the_experts(questionnaire):
    parties, _ = alignment(questionnaire, np.zeros((len(questionnaire.statements), 1), int))
    pairs = parties[["expert_score", "left_right"]].dropna().to_numpy()
    assert len(pairs) == 40
    assert np.corrcoef(np.transpose(pairs))[0, 1] == pytest.approx(0.876, abs=5e-4)


@pytest.mark.parametrize("size", [16, 48])
def test_a_subset_takes_both_sides_of_every_scale(questionnaire, size):
    statements = balanced_subset(questionnaire, size).statements
    assert abs(sum(np.sign(statement.weights["left_right"]) for statement in statements)) <= 1
    for issue in ISSUES:
        assert {statement.weights.get(issue) for statement in statements} >= {1, -1}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A one-file source, served on loopback."""
    (tmp_path / "mirror/data").mkdir(parents=True)
    (tmp_path / "mirror/data/a.csv").write_bytes(b"pinned")
    checksums = {"data/a.csv": hashlib.sha256(b"pinned").hexdigest()}
    source = paper.source().model_copy(update={"sha256": checksums})
    monkeypatch.setattr(paper, "source", lambda: source)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("PROBVAA_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("PROBVAA_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        yield tmp_path / "mirror"
        server.shutdown()


def test_a_file_is_fetched_once_and_again_if_altered(mirror):
    cached = probvaa.fetch_probvaa() / "data/a.csv"
    cached.write_bytes(b"edited")
    probvaa.fetch_probvaa()
    (mirror / "data/a.csv").unlink()
    probvaa.fetch_probvaa()
    assert cached.read_bytes() == b"pinned"


@pytest.mark.parametrize("local", [False, True])
def test_a_wrong_or_absent_file_is_refused_and_not_kept(mirror, tmp_path, local):
    (mirror / "data/a.csv").write_bytes(b"other")
    with pytest.raises(probvaa.InputError, match="SHA-256"):
        probvaa.fetch_probvaa(mirror if local else None)
    (mirror / "data/a.csv").unlink()
    with pytest.raises(probvaa.InputError, match="--from DIR"):
        probvaa.fetch_probvaa(mirror if local else None)
    assert not list(tmp_path.glob("home/**/a.csv"))
