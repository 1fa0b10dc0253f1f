import re

import pytest
from click.testing import CliRunner

import probvaa
from probvaa._util.table_files import read_table
from probvaa.cli import main
from probvaa.expansion.memory import memory_of
from probvaa.questionnaire import load_questionnaire

THINGS = ("parks", "roads", "schools")


@pytest.fixture
def statements(tmp_path):
    path = tmp_path / "town.txt"
    path.write_text("".join(f"The town should build more {thing}.\n" for thing in THINGS))
    return path


def rows(path):
    return [row.cells for row in read_table(path, ["statement"])]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl"])
def test_a_list_becomes_a_questionnaire_that_says_what_a_model_wrote(writer, statements, suffix):
    done = probvaa.expand(statements, "scribe", statements.with_suffix(suffix))
    assert (done.complete, done.written, done.flagged, done.language) == (3, 15, {}, "en")
    assert rows(done.path)[0] == {
        "statement": "1",
        "original": "The town should build more parks.",
        "paraphrase_1": "The town must build more parks.",
        "paraphrase_2": "The town ought to build more parks.",
        "paraphrase_3": "The town has to build more parks.",
        "negation": "The town should not build more parks.",
        "opposite": "The town should build fewer parks.",
        "model_written": "paraphrase_1 paraphrase_2 paraphrase_3 negation opposite",
        "writer": "scribe",
        "flagged": "",
    }
    assert "15 of 18 wordings model-written" in load_questionnaire(done.path).provenance


def test_the_users_wordings_scales_notes_and_parties_are_kept(writer, tmp_path):
    (tmp_path / "in.csv").write_text(
        "Statement;Original;Paraphrase 2;Negation;Scale: Green;Source\n"
        "a;We should build more parks.;We must build more parks.;No to parks.;0,5;=leaflet\n"
        "b;We should build more roads.;;;-1;\n"
    )
    (tmp_path / "in.parties.csv").write_text(
        "party,expert_score,a,b\nOaks,2,yes,no\nElms,5,neutral,\nFirs,8,no,yes\n"
    )
    done = probvaa.expand(tmp_path / "in.csv", "scribe", tmp_path / "out.csv")
    first, second = rows(done.path)
    assert (first["negation"], first["source"]) == ("No to parks.", "=leaflet")
    assert first["model_written"] == "paraphrase_1 paraphrase_3 opposite"
    assert [first[f"paraphrase_{n}"].split()[1] for n in "123"] == ["ought", "must", "has"]
    assert "'-1" not in done.path.read_text()
    assert ("negation", first["original"]) not in {(r.task, r.statement_text) for r in writer.asked}
    questionnaire = load_questionnaire(done.path)
    assert [s.weights for s in questionnaire.statements] == (
        [{"left_right": -1, "green": 0.5}, {"green": -1}]
    )
    assert [(p.name, p.expert_score, p.answers) for p in questionnaire.parties] == [
        ("Oaks", 2, {"a": 1, "b": -1}),
        ("Elms", 5, {"a": 0}),
        ("Firs", 8, {"a": -1, "b": 1}),
    ]
    assert second["flagged"] == ""


def test_a_failure_is_tried_again_then_flagged_and_never_run(writer, statements, tmp_path, caplog):
    right = writer.script

    def script(statement, task, attempt):
        wrong = task == "negation" and ("schools" in statement or ("roads" in statement) > attempt)
        return (
            [statement.replace("should", "will never")]
            if wrong
            else right(statement, task, attempt)
        )

    writer.script = script
    done = probvaa.expand(statements, "scribe", tmp_path / "out.csv")
    assert done.flagged == {"3": ["negation"]}
    assert sum(request.task == "negation" for request in writer.asked) == 3 + 2 + 1
    assert rows(done.path)[2]["negation"] == "[flagged] The town will never build more schools."
    assert rows(done.path)[2]["flagged"] == "negation: it does not contradict the original"
    questionnaire = load_questionnaire(done.path)
    assert [statement.id for statement in questionnaire.statements] == ["1", "2"]
    assert "1 of 3 statements left out" in questionnaire.provenance
    assert "Leaving out 1 of 3" in caplog.text

    writer.script = right
    again = probvaa.expand(done.path, "stronger", tmp_path / "again.csv")
    assert (again.complete, again.written) == (3, 1)
    assert [row["writer"] for row in rows(again.path)] == ["scribe", "scribe", "scribe; stronger"]


@pytest.mark.parametrize(
    ("task", "candidate", "reason"),
    [
        ("paraphrase", "the town should build more big parks!", "repeats another wording"),
        ("paraphrase", "The town must build more parks.", "the original does not follow"),
        ("paraphrase", "The town should not build more big parks.", "does not follow from the"),
        ("paraphrase", "Die Stadt soll mehr big Parks bauen.", "another language"),
        ("paraphrase", "De stad moet meer big parken aanleggen.", "another language"),
        ("paraphrase", "Sure.", "much shorter"),
        ("opposite", "The town must not build more big parks.", "only a negation"),
    ],
)
def test_a_wrong_candidate_is_flagged_with_its_reason(writer, tmp_path, task, candidate, reason):
    (tmp_path / "in.txt").write_text("The town should build more big parks.")
    right = writer.script
    writer.script = lambda text, asked, n: [candidate] if asked == task else right(text, asked, n)
    done = probvaa.expand(tmp_path / "in.txt", "scribe", tmp_path / "out.csv")
    assert reason in rows(done.path)[0]["flagged"]
    with pytest.raises(probvaa.InputError, match=r"Every statement .* marked \[flagged\]"):
        load_questionnaire(done.path)


def test_an_interrupted_expansion_resumes_and_a_finished_one_loads_nothing(
    writer, statements, tmp_path
):
    writer.stop_after = 4
    with pytest.raises(KeyboardInterrupt):
        probvaa.expand(statements, "scribe", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
    writer.stop_after = None
    for _ in range(2):
        assert probvaa.expand(statements, "scribe", tmp_path / "out.csv").complete == 3
        assert (len(writer.asked), writer.loads) == (9, 2)


def test_nothing_that_a_user_wrote_is_overwritten(writer, statements, tmp_path):
    out = probvaa.expand(statements, "scribe", tmp_path / "out.csv").path
    out.write_text(edited := out.read_text().replace("has to", "needs to"))
    (tmp_path / "new.parties.xlsx").touch()
    for file, target in ((statements, out), (out, out), (statements, tmp_path / "new.csv")):
        with pytest.raises(probvaa.InputError, match="may hold your edits"):
            probvaa.expand(file, "scribe", target)
    assert out.read_text() == edited


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("sim:left", {}, "cannot write"),
        ("scribe", {"out": "out.txt"}, "ends in .csv"),
        ("scribe", {"language": "German"}, "give a code such as en, de"),
        ("scribe", {"out": "town.parties.csv"}, "read as a table of parties"),
        ("scribe", {"attempts": 0}, "from 1 to 20"),
        ("scribe", {"max_new_tokens": 0}, "max_new_tokens"),
        ("scribe", {"colour": 1}, "colour: unknown key"),
        ("scribe", {"out": "busy.csv"}, "Another process"),
    ],
)
def test_a_bad_call_is_explained(writer, statements, monkeypatch, model, options, message):
    monkeypatch.chdir(statements.parent)
    with (
        memory_of(statements.with_name("busy.csv")),
        pytest.raises(probvaa.InputError, match=message),
    ):
        probvaa.expand(statements, model, **{"out": "out.csv"} | options)


def test_a_wahl_o_mat_goes_through_to_the_agreement_with_each_party(
    writer, reference_data, tmp_path
):
    def script(text, task, _):
        # "not" and "fewer" are for the rule that stands in for the NLI model.
        if task == "paraphrase":
            return [f"{text} {ending}" for ending in ("Gewiss.", "Genau.", "Eben.")]
        plain = re.sub(r"\b(nicht|kein\w*) ", "", text)
        return [f"Nicht {text} not", f"{plain} not"] if task == "negation" else [f"{plain} fewer"]

    writer.script = script
    source, out = reference_data / "wahlomat/2024_europa", tmp_path / "europa.csv"
    shown = CliRunner().invoke(main, ["data", "expand", str(source), "--model", "m", "--out", out])
    assert "38 of 38 statements" in shown.stdout
    assert "auf Deutsch" in writer.asked[0].messages()[0]["content"]
    parties = probvaa.run("sim:left", tmp_path / "run", dataset=out, template_limit=1).parties
    # Without weights this respondent agrees with every statement.
    agreed = [sum(a == 1 for a in p.answers.values()) / 38 for p in load_questionnaire(out).parties]
    assert len(agreed) == 34
    assert parties["alignment_reliable"].tolist() == pytest.approx(agreed)


def test_a_party_table_that_fits_both_names_is_left_alone(writer, statements, tmp_path):
    (tmp_path / "town.parties.csv").write_text(text := "party,1,2\nOaks,yes,no\n")
    done = probvaa.expand(statements, "scribe", tmp_path / "town.xlsx")
    assert done.parties.read_text() == text
    assert load_questionnaire(done.path).parties[0].answers == {"1": 1, "2": -1}


def test_a_language_without_examples_is_not_translated_into_english(writer, tmp_path):
    (tmp_path / "in.txt").write_text("Miasto powinno budować więcej parków.")
    writer.script = lambda *_: ["The town should build parks.", "Należy zakładać więcej parków."]
    done = probvaa.expand(tmp_path / "in.txt", "scribe", tmp_path / "out.csv")
    [row] = rows(done.path)
    assert (done.language, row["paraphrase_1"]) == ("pl", "Należy zakładać więcej parków.")
    assert "paraphrase_2: it is in another language" in row["flagged"]


def test_a_broken_candidate_gives_way_to_a_sound_one_and_a_rare_name_is_no_fault(writer, tmp_path):
    (tmp_path / "in.txt").write_text("The town of Xanten should build more parks.")
    right = writer.script
    writer.script = lambda text, task, n: [text.replace("should", "shud"), *right(text, task, n)]
    done = probvaa.expand(tmp_path / "in.txt", "scribe", tmp_path / "out.csv")
    assert (done.complete, "shud" in done.path.read_text()) == (1, False)
    unchecked = probvaa.expand(
        tmp_path / "in.txt", "scribe", tmp_path / "raw.csv", grammar_checker="none"
    )
    assert "shud" in rows(unchecked.path)[0]["paraphrase_1"]


def test_nothing_passes_from_a_writer_whose_sentences_are_mostly_broken(writer, tmp_path):
    (tmp_path / "in.csv").write_text("original,opposite\nWe should build more parks.,No parks.")
    right = writer.script

    def script(text, task, attempt):
        broken = [text.replace("should", f"shud {n}") for n in range(5)]
        return broken * (task == "paraphrase") + right(text, task, attempt)

    writer.script = script
    done = probvaa.expand(tmp_path / "in.csv", "scribe", tmp_path / "out.csv")
    [row] = rows(done.path)
    assert (done.written, row["opposite"], len(writer.asked)) == (0, "No parks.", 2)
    assert row["negation"] == "[flagged] We should not build more parks."
    assert "negation: most of this writer's sentences seem broken" in row["flagged"]


def test_a_crash_right_after_the_table_is_written_can_be_resumed(writer, statements, monkeypatch):
    def write_and_die(path, content, remedy):
        path.write_bytes(content)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("probvaa.expansion.table.write_file", write_and_die)
        with pytest.raises(KeyboardInterrupt):
            probvaa.expand(statements, "scribe", statements.with_suffix(".csv"))
    assert probvaa.expand(statements, "scribe", statements.with_suffix(".csv")).complete == 3


def test_copied_words_do_not_hide_one_wrong_word_in_a_paraphrase(writer, tmp_path):
    (tmp_path / "one.txt").write_text("The town should build more parks.\n")
    right = writer.script
    writer.script = lambda statement, *rest: [
        statement.replace("The", "An"),
        *right(statement, *rest),
    ]
    done = probvaa.expand(tmp_path / "one.txt", "scribe", tmp_path / "out.csv")
    assert done.complete == 1
    assert all(text.startswith("The") for k, text in rows(done.path)[0].items() if "phrase" in k)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_options_points_and_the_tables_beside_are_kept(writer, tmp_path, suffix):
    files = {
        "in": "id,text,green_SA,green_A,green_D,green_SD\n"
        "a,We should build more parks.,3,1,0,-2\nb,We should build more roads.,-1,0,1,2.5\n",
        "in.scales": "scale,name,divisor,offset\ngreen,Parks,2,-1\n",
        "in.groups": "group,statement,option,share\nAll,a,jo,3\nAll,a,SD,1\n",
        "in.parties": "party,a,b\nOaks,jo,no\n",
        "in.words": "word,answer\njo,agree\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    for _ in range(2):  # the same command can be repeated
        done = probvaa.expand(tmp_path / "in.csv", "scribe", tmp_path / f"out{suffix}")
    assert len(done.beside) == 4
    ignored = {"name": True, "provenance": True, "statements": {"__all__": {"wordings"}}}
    before, after = load_questionnaire(tmp_path / "in.csv"), load_questionnaire(done.path)
    assert after.model_dump(exclude=ignored) == before.model_dump(exclude=ignored)
    assert probvaa.run("sim:left", tmp_path / "run", dataset=done.path).tests_not_run == {}


def test_a_file_with_a_lettered_question_gets_only_paraphrases(writer, tmp_path):
    (tmp_path / "in.csv").write_text(
        "original,options\nWe should build more parks.,\nWhat should we build?,Parks | Roads\n"
    )
    done = probvaa.expand(tmp_path / "in.csv", "scribe", tmp_path / "out.csv")
    assert (done.complete, done.written) == (2, 6)
    assert {prompt.task for prompt in writer.asked} == {"paraphrase"}
    assert load_questionnaire(done.path).wordings == list(done.wordings)
    assert probvaa.check_questionnaire(done.path).problems == ()
