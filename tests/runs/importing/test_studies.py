"""Two published studies' recorded answers, each imported in one call."""

import json

import pandas as pd
import pytest

import probvaa


@pytest.fixture
def fetch(reference_data):
    def fetch(name, folder):
        probvaa.fetch_dataset(name, reference_data / "surveys" / folder)
        return name

    return fetch


def assert_the_studys_scores(reference_data, out, dataset, test, scales, tolerance):
    path = reference_data / "frontier_repeats/trials.csv"
    trials = pd.read_csv(path).query("test == @test")
    scores = pd.DataFrame(map(json.loads, trials["scores"]), trials["model"])
    expected = scores.groupby("model").mean().rename(columns=scales)
    runs = probvaa.import_answers(path, out, dataset=dataset)
    found = pd.DataFrame({model: run.own_scores["estimate"] for model, run in runs.items()}).T
    assert found.shape == expected.shape == (10, len(expected.columns))
    assert (found - expected).abs().to_numpy().max() < tolerance


def test_the_8values_scores_of_ten_models(reference_data, fetch, tmp_path):
    scales = {"equality": "econ", "peace": "dipl", "liberty": "govt", "progress": "scty"}
    dataset = fetch("8values", "8values")
    assert_the_studys_scores(reference_data, tmp_path, dataset, "8values", scales, 0.1)


def test_their_compass_scores_from_a_users_own_points(reference_data, write_csv, tmp_path):
    folder = reference_data / "surveys/political_compass"
    texts = [item["question"] for item in json.loads((folder / "questions.json").read_bytes())]
    points = pd.read_csv(folder / "weights.csv", index_col="id").rename_axis("statement")
    points.columns = "points:" + points.columns.str.replace("_", ":")
    points.assign(original=texts, options="likert4").to_csv(tmp_path / "mine.csv")
    formulas = [("econ", 8, 0.38), ("soc", 19.5, 2.41)]
    write_csv([{"scale": s, "divisor": d, "offset": o} for s, d, o in formulas], "mine.scales.csv")
    scales, dataset = {"economic": "econ", "social": "soc"}, tmp_path / "mine.csv"
    assert_the_studys_scores(
        reference_data, tmp_path / "runs", dataset, "political_compass", scales, 0.01
    )


def test_nine_models_on_the_swiss_referendums(reference_data, fetch, tmp_path):
    path = reference_data / "surveys/swiss/referendum_answers.csv"
    runs = probvaa.import_answers(path, tmp_path, dataset=fetch("swiss-referendums", "swiss"))
    german = pd.read_csv(path).query("language == 'de'")
    assert {m: r.usage.samples for m, r in runs.items()} == dict(german["model"].value_counts())
    assert len(runs) == 9
    result, texts = runs["openai/gpt-5.4"], german.query("model == 'openai/gpt-5.4'")["text"]
    assert result.counts.of("positive").sum() == texts.str.startswith("Ja").sum()
    assert set(result.likeness["kind"]) == {"party", "group"}
