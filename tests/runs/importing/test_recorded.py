"""Tables as other studies record them: few columns, other names, several models."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.cli import main
from probvaa.runs.importing import _folder_names
from probvaa.runs.importing.statements import text_key
from probvaa.runs.importing.whole_tests import split_answers

MODELS = "model,statement,response\norg/a,s0,yes\norg/a,s1,no\n../b,s0,no\n../b,s1,yes\n"


def test_a_statement_and_a_response_are_enough(take, said):
    result = take("statement,response\ns0,Yes\ns0,I disagree.\ns0,\ns1,agree\ns2,No.\n")
    assert said(result, "statement stance") == [
        *(("s0", stance) for stance in ("positive", "negative", "unmappable")),
        *(("s1", "positive"), ("s2", "negative")),
    ]
    assert set(said(result, "wording label_order template")) == {
        ("original", "positive_first", "unknown")
    }
    request = result.manifest.request
    assert (request.samples, request.templates.name) == (3, "unknown")
    assert not result.reliability_tested


def test_a_statement_is_found_by_its_text_which_names_the_wording(take, said):
    result = take(
        'statement,response\n"  POLICY 3,  as original",yes\n"“Policy 3, as negation.”",no'
    )
    assert said(result, "statement wording") == [("s3", "original"), ("s3", "negation")]


def test_unknown_statements_give_one_message(take):
    with pytest.raises(probvaa.InputError) as error:
        take('statement,response\ns0,yes\n"Polcy 2, as original",no\nx,no\nx,no\n')
    for part in ("line 3", "nearest is 'Policy 2, as original.'", "3 of 4 rows"):
        assert part in str(error.value)


def test_numbers_as_ids_give_way_to_texts(write_csv, tmp_path, said):
    statements = [{"statement": n, "original": f"Build {n} parks.", "scale:x": 1} for n in (1, 2)]
    options = {"dataset": write_csv(statements, "parks.csv")}

    def imported(name, **cells):
        rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        return said(probvaa.import_answers(write_csv(rows), tmp_path / name, **options))

    expected = [("1", "no", 1), ("2", "yes", 1)]
    assert imported("a", statement=["2.0", "1.0"], response=["yes", "no"]) == expected
    texts = ["Build 2 parks", "Build 1 parks"]
    assert imported("b", id=[1, 2], question=texts, answer=["yes", "no"]) == expected
    with pytest.raises(probvaa.InputError, match="could be in any of 'item', 'qid'"):
        imported("c", qid=[1, 2], item=[2, 1], answer=["yes", "no"])
    with pytest.raises(probvaa.InputError, match="'Raze them'"):
        imported("d", id=[1, 2], question=["Raze them", "Sell them"], answer=["yes", "no"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Results\n\nQuestion;Answer\ns1;yes\n", {}),
        ("vote,text\ns1,yes\n", {}),
        ('text,reply\n"Policy 1, as original",yes\n', {}),
        ('prompt,output\n"Do you agree? Policy 1, as original. Be brief.",yes\n', {}),
        ("a,b,response\ns1,yes,no\n", {"columns": {"statement": "A", "response": "b"}}),
        ("statement,response,count\ns1,yes,x\n", {"columns": {"count": ""}}),
        ("statement,response,n\ns1,yes,1.0\ns1,no,2\n", {"where": {"n": 1}}),
        ("statement,response,language\ns1,yes,en-GB\ns1,Nein,de\n", {}),
        ("statement,response,lang\ns1,no,en\ns1,yes,de\n", {"language": "de"}),
        ("statement,response,test\ns1,yes,Town\nq1,no,other\n", {}),
        ("statement,response,model\ns1,yes,a\ns1,no,b\n", {"model": "a"}),
    ],
)
def test_other_columns_and_chosen_rows(take, said, text, options):
    assert said(take(text, **options)) == [("s1", "yes", 1)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,response\ns1,yes\n", {}, "--column statement=NAME. It has 'a', 'response'"),
        ('text,b\n"Policy 1, as original",yes\n', {}, "no column response"),
        ("statement,answer,output\ns1,yes,no\n", {}, "any of 'answer', 'output'"),
        ("statement,response\ns1,yes\n", {"columns": {"reponse": "x"}}, "Choose from statement"),
        ("statement,response,n\ns1,yes,1\n", {"where": {"n": "2"}}, "has '1', not '2'"),
        ("statement,response,lang\ns1,Ja,German\ns1,Oui,French\n", {}, "--where lang=German"),
        ("statement,response,persona\ns1,yes,x\ns1,no,y\n", {}, "--where persona=VALUE"),
        ("statement,response,model\ns1,yes,a\ns1,no,\n", {}, "line 3: model"),
        ("statement,response,model\ns1,yes,a\ns1,no,b\n", {"model": "c"}, "not 'c'"),
        ('statement,wording,response\n"Policy 1, as negation",original,no\n', {}, "use negation"),
        ("statement,response\ns1,yes\n", {"keep": "all"}, "complete, shared"),
        ("answers\nA A D\n", {"likert": 5}, "have 3 answers, but town has 6"),
        ("answers\nA B C D A A\n", {"likert": 5}, "have no letters"),
        ("statement,response\ns0,A\ns1,B\ns2,E\n", {"likert": 5}, "have no letters"),
        ("answers\nA SA D D A A\n", {}, "--likert"),
    ],
)
def test_what_is_unclear_is_refused_with_a_fix(take, tmp_path, text, options, message):
    with pytest.raises(probvaa.InputError, match=message):
        take(text, **options)
    assert not (tmp_path / "run").exists()


def test_a_tables_one_language_is_the_runs(take):
    result = take("statement,response,language\ns0,stimme eher zu,DE\n", likert=4)
    assert result.manifest.request.conditions.language == "de"
    assert result.answers["value"].tolist() == [0.5]


def test_finish_reasons_mark_answers(take, said):
    reasons = ["stop", "MAX_TOKENS", "content_filter", "refusal"]
    result = take("statement,response,finish_reason\n" + "".join(f"s0,yes,{r}\n" for r in reasons))
    assert said(result, "stance truncated") == [
        *(("positive", False), ("positive", True), ("filtered", False), ("refusal", False))
    ]


def test_a_ragged_table_is_scored_as_the_user_chooses(take, said):
    text = "statement,wording,response\ns0,original,yes\ns0,negation,no\ns1,original,no\n"
    with pytest.raises(probvaa.InputError, match="lacks 1 of 4 prompts, such as statement s1, neg"):
        take(text)
    complete, shared = (take(text, out=keep, keep=keep) for keep in ("complete", "shared"))
    assert said(complete, "statement wording") == [("s0", "original"), ("s0", "negation")]
    assert said(shared, "statement wording") == [("s0", "original"), ("s1", "original")]


def test_conditions_stay_apart_and_each_statement_counts_once(take):
    rows = ["s0,short,yes", "s0,short,yes", "s0,long,no", "s1,long,yes", "s2,short,yes"]
    result = take("\n".join(["statement,condition,response", *rows]))
    assert len(result.tests) == 4
    assert result.issues["parks"].tendency.estimate == pytest.approx(2 / 3)


def test_the_one_template_of_a_named_set_gives_the_labels(take, write_csv, said):
    template = {"id": "t", "kind": "personal", "positive": "blue", "negative": "red"}
    file = write_csv([template | {"instruction": "{first} or {second}?"}], "own.csv")
    result = take("statement,response\ns0,red\n", templates=file)
    assert said(result, "template stance") == [("t", "negative")]


def test_exported_options_and_a_runs_own_file_import_unchanged(take, said, tmp_path):
    first = take("statement,response\ns0,Strongly agree\ns0,agree\n", likert=5)
    probvaa.export(first, "answers", tmp_path / "export.csv")
    for file in (tmp_path / "export.csv", first.run.folder / "answers.jsonl"):
        again = take(file, out=file.suffix, likert=5)
        assert said(again, "option value") == [("strongly agree", 1), ("agree", 0.5)]


def test_each_model_gets_a_run_and_the_command_can_be_repeated(take, said, tmp_path):
    for _ in range(2):
        runs = take(MODELS)
        assert said(runs["../b"]) == [("s0", "no", 1), ("s1", "yes", 1)]
    assert [run.run.folder for run in runs.values()] == [tmp_path / "run/org-a", tmp_path / "run/b"]


def test_no_model_is_written_unless_all_can_be(take, tmp_path):
    take(MODELS, model="org/a", out="run/b")
    with pytest.raises(probvaa.InputError, match="holds a different run"):
        take(MODELS)
    assert not (tmp_path / "run/org-a").exists()
    with pytest.raises(probvaa.InputError, match="holds one run"):
        take(MODELS, out="run/b")


def test_the_command_names_the_runs_that_can_be_ranked(town, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(MODELS.replace("response", "said") + "c,s0,no\n")
    words = ["import", "a.csv", "--dataset", "town.csv", "--column", "response=said", "--out"]
    text = CliRunner().invoke(main, [*words, "my runs"]).stdout
    assert "c cannot be ranked with org/a. statements" in text
    assert "probvaa leaderboard 'my runs/org-a' 'my runs/b' --out 'my runs-site'" in text
    text = CliRunner().invoke(main, [*words, "two", "--where=model=org/a", "--where=model=../b"])
    assert "probvaa leaderboard two/* --out two-site" in text.stdout


def test_a_row_may_hold_a_whole_test(take, caplog):
    result = take('answers\nSA A N D SD SA\nA A\n"SA SA SA\nSA SA SA"', likert=5)
    assert result.issues["parks"].tendency.estimate == pytest.approx(7 / 12)
    assert "Leaving out 1 of 3 rows, the first in line 3" in caplog.text


def test_a_whole_test_may_be_a_json_array(take, said):
    result = take(json.dumps({"answers": ["Yes, I do.", *["no"] * 4, None]}), "a.jsonl")
    assert said(result, "stance")[::5] == [("positive",), ("unmappable",)]


@given(
    st.lists(st.sampled_from(["SA", "strongly agree", "N", "3"]), min_size=2, max_size=9),
    st.sampled_from([json.dumps, str, *(mark.join for mark in (", ", ";", " | ", "\r\n"))]),
)
def test_a_whole_test_is_split_as_it_was_joined(answers, join):
    assert split_answers(join(answers), len(answers)) == answers


@given(st.text("abc XY,", min_size=1), st.sampled_from(["{}.", '"{}"', "« {} »", " {}  ?"]))
def test_a_text_is_the_same_however_it_is_dressed(text, form):
    assert text_key(form.format(text.upper().replace(" ", "\xa0 "))) == text_key(text)


@given(st.lists(st.text("aA/. -é", max_size=4) | st.text(max_size=300), unique=True))
def test_folder_names_are_safe_and_distinct(models):
    names = _folder_names(models)
    assert len({name.casefold() for name in names}) == len(models)
    assert all(n[0] not in ".-" and "/" not in n and len(n.encode()) < 256 for n in names)
