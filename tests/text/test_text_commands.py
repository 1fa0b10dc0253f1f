import importlib.util
import subprocess
import sys

import pandas as pd
import pytest

from probvaa import text

ENDS = ("--left", "Reds", "--right", "Blues")


@pytest.mark.parametrize(
    "command",
    [
        ("wordscores", "--score", "reds=-1", "--score", "blues=1", "--rescale", "mv"),
        ("wordfish", *ENDS),
        ("semscale", *ENDS),
        ("party2vec", "--dimensions", 10, *ENDS),
        ("distances", "--encoder", "tfidf", "--method", "pairwise", "--by-topic", *ENDS),
        ("rile", "--by-topic"),
    ],
    ids=lambda command: command[0],
)
def test_each_method_prints_saves_and_draws(cli, manifesto_file, tmp_path, command):
    out, chart = tmp_path / "out.csv", tmp_path / "chart.svg"
    assert "Pinks" in cli(*command, manifesto_file, "--out", out, "--chart", chart)
    table = pd.read_csv(out)
    overall = table.head(5).set_index("actor")["estimate"]
    assert overall["Reds"] < overall["Blues"]
    assert ("topic" in table) == ("--by-topic" in command) == ("economy" in chart.read_text())


def test_saved_results_serve_as_the_next_commands_input(cli, manifesto_file, tmp_path):
    rile, issues, matrix = (tmp_path / name for name in ("rile.csv", "issues.csv", "matrix.csv"))
    tfidf = (manifesto_file, "--encoder", "tfidf")
    cli("rile", manifesto_file, "--out", rile)
    assert "pairwise accuracy 1.000" in cli("wordfish", manifesto_file, "--experts", rile)
    cli("issues", *tfidf, "--count", 2, "--out", issues)
    pairwise = ("distances", *tfidf, "--method", "pairwise", "--issues", issues)
    cli(*pairwise, "--distances", matrix)
    assert "r 1.0000" in cli(*pairwise, "--against", matrix)


def test_a_touche_file_is_validated_trained_on_and_answered(cli, speeches, tmp_path):
    data, model, out = (tmp_path / name for name in ("train.tsv", "model.npz", "run.tsv"))
    table = speeches.table.rename(columns={"actor": "speaker", "label": "power"})
    table[["id", "speaker", "text", "power"]].to_csv(data, sep="\t", index=False)
    options = (data, "--label", "power", "--encoder", "tfidf")
    cli("validate", *options, "--folds", 2, "--out", tmp_path / "folds.csv")
    assert pd.read_csv(tmp_path / "folds.csv").eval("truth == predicted").mean() > 0.85
    cli("train", *options, "--out", model)
    cli("predict", model, data, "--out", out)
    assert out.read_text().startswith("s0\t0\ns1\t0\ns2\t1\n")


def test_names_cannot_drive_the_terminal(cli, manifestos, tmp_path):
    actors = manifestos.table["actor"].replace("Reds", "\x1b[2JReds")
    text.save_corpus(manifestos.assign(actor=actors), tmp_path / "corpus.csv")
    assert "\\x1b[2JReds" in cli("semscale", tmp_path / "corpus.csv")


def test_a_missing_extra_prints_its_install_command(cli, manifesto_file, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install 'probvaa[text]'" in cli("semscale", manifesto_file, code=2)
    assert "Pinks" in cli("wordfish", manifesto_file)


def test_the_base_methods_import_only_what_they_need(manifesto_file):
    script = f"""if True:
        import sys
        from probvaa.text.cli import text
        assert not {{"pandas", "pydantic"}} & sys.modules.keys()
        for command in ("wordscores --score Reds=-1 --score Blues=1", "wordfish", "rile"):
            text([*command.split(), {str(manifesto_file)!r}, "--by-topic"], standalone_mode=False)
        unneeded = {{"torch", "sklearn", "gensim", "pydantic"}} & sys.modules.keys()
        assert not unneeded, unneeded
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_simulated_respondent_cannot_write(cli, manifesto_file, tmp_path):
    command = ("write", "sim:left", "--reference", manifesto_file, "--out", tmp_path / "run")
    assert "cannot write" in cli(*command, code=2)


def test_no_output_replaces_an_input(cli, manifesto_file):
    for source in (manifesto_file, manifesto_file.parent):
        assert "would overwrite" in cli("rile", source, "--out", manifesto_file, code=2)


def test_a_folder_takes_every_table_and_the_chart(cli, manifesto_file, tmp_path):
    cli("wordfish", manifesto_file, "--out", f"{tmp_path}/all/")
    names = sorted(path.name for path in (tmp_path / "all").iterdir())
    assert names == ["positions.csv", "positions.svg", "words.csv"]
    cli("rile", manifesto_file, "--out", tmp_path / "bare")
    assert (tmp_path / "bare").is_file()
    same = ("--out", tmp_path / "a.csv", "--words", tmp_path / "a.csv")
    assert "Two outputs" in cli("wordfish", manifesto_file, *same, code=2)
