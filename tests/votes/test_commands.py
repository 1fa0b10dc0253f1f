import pandas as pd
import pytest
from click.testing import CliRunner

from probvaa import InputError
from probvaa.cli import main
from probvaa.votes import compass, ideal_points, read_scores, read_votes, similarity, variation


@pytest.fixture
def votes(simulate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix, truth = simulate(12, 20, (3, 1))
    matrix = matrix.rename(index={"a0": "=1+1\x1b[2J"}).rename_axis("actor")
    matrix.assign(party=["R" if x > 0 else "L" for x in truth[:, 0]]).to_csv("votes.csv")
    matrix.iloc[[3]].set_axis(["guest"]).to_csv("guest.csv")
    topics = {"item": matrix.columns, "topic": ["../tax", "parks"] * 10}
    pd.DataFrame(topics).to_csv("items.csv", index=False)
    return matrix


def run(line):
    return CliRunner().invoke(main, ["votes", *line.split()])


@pytest.mark.parametrize(
    ("command", "name", "analyse"),
    [("compass", "compass", compass), ("ideal", "ideal_points", ideal_points)],
)
def test_the_command_writes_what_python_returns(votes, tmp_path, command, name, analyse):
    done = run(f"{command} votes.csv --positive a3 --place guest.csv --out out")
    assert done.exit_code == 0, done.output
    expected = analyse(votes, positive="a3").positions["estimate"]
    written = pd.read_csv(f"out/{name}.csv", index_col="actor")["estimate"]
    assert written.values == pytest.approx(expected.values)
    assert written.index[0].startswith("'=")
    assert "\x1b" not in done.output
    placed = pd.read_csv(f"out/{name}_placed.csv")["estimate"].item()
    assert placed == pytest.approx(expected["a3"], abs=1e-3)
    assert "nearest to a3" in done.output
    assert ">guest</text>" in (tmp_path / f"out/{name}.svg").read_text()


@pytest.mark.parametrize(
    ("command", "analyse"),
    [
        ("similarity --members", similarity),
        ("variation", variation),
        ("compass", compass),
        ("ideal", ideal_points),
    ],
)
def test_every_result_saves_its_commands_table_and_has_a_chart(votes, tmp_path, command, analyse):
    result = analyse(read_votes("votes.csv"))
    result.save("python.csv")
    run(f"{command} votes.csv --out command.csv")
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "command.csv").read_text()
    assert ">Our title</text>" in result.chart(title="Our title").svg()


def test_similarity_and_variation_go_by_party_and_topic(votes, tmp_path):
    done = run("similarity votes.csv --items items.csv --by-topic --blocs 2 --out out")
    assert "Bloc 2: " in done.output
    assert run("variation votes.csv --items items.csv --out out").exit_code == 0
    names = ["similarity", "similarity__tax", "similarity_parks", "variation"]
    files = [f"{name}.{form}" for name in names for form in ("csv", "svg")]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == files
    assert sorted(pd.read_csv("out/similarity.csv")["actor"]) == ["L", "R"]
    assert pd.read_csv("out/variation.csv")["items"].tolist() == [20, 20, 10, 10, 10, 10]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compass nowhere --country de", "no file or folder nowhere"),
        ("compass votes.csv --left L --right l", "are the same"),
        ("compass votes.csv --right L --positive R", "both name the high end"),
        ("compass votes.csv --chart map.jpg", ".svg, .pdf or .png"),
        ("compass votes.csv --out votes.csv", "would overwrite an input"),
        ("compass builtin", "no party answers"),
        ("compass votes.csv --country de", "--country is for a questionnaire"),
        ("compass votes.csv --tests none", "--run"),
        ("compass votes.csv --parties", "fewer than 2 dimensions"),
        ("ideal votes.csv --positive L --positive R", "more names than there are axes"),
        ("similarity votes.csv --by-topic", "no topics"),
        ("variation guest.csv", "needs members with a party column"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(votes, line, message):
    done = run(line)
    assert done.exit_code == 2
    assert message in done.output


def test_a_folder_of_results_replaces_no_input(votes, tmp_path):
    before = (tmp_path / "votes.csv").rename("compass_items.csv").read_bytes()
    done = run("compass compass_items.csv --out .")
    assert (done.exit_code, (tmp_path / "compass_items.csv").read_bytes()) == (2, before)
    assert not (tmp_path / "compass.csv").exists()


def test_votes_take_the_options_that_texts_do(votes, tmp_path):
    done = run("ideal votes.csv --left R --right L --out points.csv --chart points.svg")
    points = pd.read_csv("points.csv").groupby("party")["estimate"].mean()
    assert points["R"] < points["L"]
    assert "negative towards R, positive towards L" in (tmp_path / "points.svg").read_text()
    for options, pearson in (("", "Pearson 1.000"), ("--right R", "Pearson -1.000")):
        done = run(f"ideal votes.csv --experts points.csv {options}")
        assert pearson in done.output


def test_non_members_count_as_abstaining_in_their_partys_mean(votes, tmp_path):
    (tmp_path / "few.csv").write_text("actor,party,a,b\nA,P,yes,no\nB,P,,no\nC,Q,no,no\n")
    run("compass few.csv --parties --dimensions 1 --right P --missing-as-abstention --out out.csv")
    assert pd.read_csv("out.csv")["estimate"].tolist() == pytest.approx([0.75, -0.75])


def test_an_expert_score_is_never_guessed_to_be_one_or_a_thousand(tmp_path):
    (path := tmp_path / "scores.csv").write_text("actor;score\nNA;1,000\nBo;2,5\n")
    assert read_scores(path, ["NA", "Bo"]) == {"NA": 1, "Bo": 2.5}
    path.write_text("actor;score\nNA;1,000\nBo;250\n")
    with pytest.raises(InputError, match=r"line 2: .* no thousands separator"):
        read_scores(path, ["NA", "Bo"])


def test_one_switch_gives_the_papers_conventions(votes, tmp_path):
    (tmp_path / "few.csv").write_text("actor,party,a\nA,P,yes\nB,P,yes\nC,P,absent\nD,P,absent\n")
    for switch, expected in (("", 0), ("--paper-conventions", 0.5)):
        run(f"variation few.csv --out out.csv {switch}")
        assert pd.read_csv("out.csv")["deviation"].item() == expected
    assert "Bloc 3" in run("similarity votes.csv --members --paper-conventions").output


@pytest.mark.parametrize("command", ["similarity", "variation", "compass", "ideal"])
def test_names_that_look_like_missing_values_reach_the_table_and_chart(votes, tmp_path, command):
    names = ["NA", "None", "null", "nan"]
    table = votes.rename(index=dict(zip(votes.index, names, strict=False)))
    table.set_axis([*names, *table.columns[4:]], axis=1).assign(party=names * 3).to_csv("na.csv")
    assert run(f"{command} na.csv --out out.csv --chart out.svg").exit_code == 0
    written = pd.read_csv("out.csv", keep_default_na=False)
    assert set(written["actor" if command == "similarity" else "party"]) == set(names)
    assert all(f">{name}</text>" in (tmp_path / "out.svg").read_text() for name in names)


def test_statements_with_party_answers_need_no_other_wordings(votes, tmp_path):
    (tmp_path / "town.csv").write_text("statement,original\nparks,Build parks.\ntolls,End tolls.\n")
    (tmp_path / "town.parties.csv").write_text("party,parks,tolls\nOak,yes,no\nElm,no,no\n")
    done = run("compass town.csv --dimensions 1 --positive Oak")
    assert "+1.00  parks  Build parks." in done.output
