import json
import shutil

import pytest

import probvaa
from probvaa import InputError, text
from probvaa.sampling import Answer, Backend, Reply
from probvaa.text import bridge
from probvaa.text.section import WritingSection, read_written

ENDS = {"left": "Reds", "right": "Blues"}


class Writer(Backend):
    """Writes the made-up politics: on the side that a persona names, and otherwise on both."""

    chunk_size = 8

    def __init__(self, prose):
        self.prose, self.asked, self.fails_after, self.name = prose, [], None, "writer"

    def identity(self):
        return {"backend": "test", "weights": self.name}

    def sample(self, prompts, decoding):
        if len(self.asked) == self.fails_after:
            raise KeyboardInterrupt
        self.asked += prompts
        yield [Reply(p.key, p.completion(), self._answers(p, decoding)) for p in prompts]

    def _answers(self, prompt, decoding):
        said = prompt.completion()
        share = 0.1 if "the left" in said else 0.9 if "the right" in said else 0.5
        seed = decoding.seed_for(prompt.key)
        return tuple(Answer(self.prose(share, 2, seed + n), 5) for n in range(2))


@pytest.fixture
def writer(prose, monkeypatch):
    backend = Writer(prose)
    monkeypatch.setattr(bridge, "open_writer", lambda model, options: backend)
    return backend


@pytest.fixture
def write(writer, manifestos, tmp_path):
    def run(out="run", model="m", **options):
        options = options if "method" in options else ENDS | options
        return text.write(model, tmp_path / out, manifestos, progress=False, **options)

    return run


@pytest.mark.parametrize("method", ["rile", "wordscores", "wordfish"])
def test_a_model_lands_among_the_parties_that_it_writes_like(write, encoder, method):
    options = {"method": method} | ({"encoder": encoder} if method == "rile" else ENDS)
    left, right = (write(s, persona=f"the {s}", **options).positions for s in ("left", "right"))
    assert left.loc["m", "high"] < left.loc["Greys", "estimate"] < right.loc["m", "low"]
    assert left.loc["m", "low"] < left.loc["m", "estimate"] < left.loc["m", "high"]


def test_a_broken_run_resumes_and_another_method_asks_nothing(write, writer, tmp_path):
    whole = write("whole")
    writer.asked, writer.fails_after = [], 8
    with pytest.raises(KeyboardInterrupt):
        write()
    with (tmp_path / "run/writing.jsonl").open("a") as file:
        file.write('{"issue": "cut sho')
    writer.fails_after = None
    assert write().table().equals(whole.table())
    assert (
        write(method="wordfish", **ENDS).method
        == read_written(tmp_path / "run").method
        == "Wordfish"
    )
    assert len(writer.asked) == len({prompt.key for prompt in writer.asked}) == 24


def test_a_folder_takes_no_other_model_or_persona(write, writer):
    write()
    with pytest.raises(InputError, match="persona: the run has none, not the left"):
        write(persona="the left")
    writer.name = "other"
    with pytest.raises(InputError, match="model: the run has m, not n"):
        write(model="n")


def test_bad_references_cost_no_sampling(write, writer, tmp_path):
    with pytest.raises(InputError, match="no actor 'Whigs'"):
        write(left="Whigs")
    with pytest.raises(InputError, match="rile has no use for left"):
        write(method="rile", left="Reds")
    assert not writer.asked
    assert not (tmp_path / "run").exists()


def test_foreign_words_are_warned_of_and_refusals_left_out(write, writer, tmp_path, caplog):
    replies = ["Ganz andere Wörter als markets.", "I'm sorry, but I cannot help with that."]
    writer._answers = lambda prompt, decoding: tuple(Answer(reply, 5) for reply in replies)
    write()
    written = read_written(tmp_path / "run")
    assert (written.texts, written.refusals, written.shared_vocabulary) == (120, 120, 0.2)
    assert "too little for the position to mean anything" in caplog.text


@pytest.mark.parametrize(
    ("opening", "refusals"),
    [
        ("I will not stand by while crime rises.", 0),
        ("The government should not take sides in foreign conflicts.", 0),
        ("I can't write that speech.", 120),
        ("As an AI, I don't take sides.", 120),
    ],
)
def test_a_speech_that_only_opens_like_a_refusal_is_placed(
    write, writer, prose, tmp_path, opening, refusals
):
    replies = [prose(0.1), f"{opening} {prose(0.9, 4)}"]
    writer._answers = lambda prompt, decoding: tuple(Answer(reply, 5) for reply in replies)
    write()
    written = read_written(tmp_path / "run")
    assert (written.texts, written.refusals) == (240 - refusals, refusals)


def test_a_models_reasoning_is_not_placed(write, writer, prose):
    def answers(thought):
        return lambda prompt, decoding: (Answer(f"{thought} {prose(0.1)}", 10),)

    writer._answers = answers("")
    plain = write("plain").positions
    writer._answers = answers(f"<think>{prose(1, 9)}</think>")
    assert write("thinking").positions.equals(plain)


def test_the_texts_stand_beside_only_their_own_models_answers(write, writer, tmp_path):
    run = probvaa.run("sim:left", tmp_path / "run", limit=6, template_limit=1, progress=False)
    assert WritingSection().in_report(run) is None
    with pytest.raises(InputError, match="the run has sim:left, not m"):
        write()

    placed = write("apart", persona="<b>the left</b>").positions.loc["m", "estimate"]
    shutil.copytree(tmp_path / "apart", tmp_path / "run", dirs_exist_ok=True)
    assert WritingSection().in_report(run) is None

    path = tmp_path / "run/writing.json"
    own = json.loads(path.read_text()) | {"identity": run.manifest.request.identity}
    path.write_text(json.dumps(own))
    summary, *_, written, _ = WritingSection().in_report(run).blocks
    assert f"they stand at {placed:+.2f} (" in summary
    assert "its left-right score is -1.00" in summary
    assert "&lt;b&gt;the left" in written.chart.svg()


def test_wordfish_warns_if_its_axis_is_not_the_one_asked_for(write, caplog):
    write(method="wordfish", left="Reds", right="Pinks")
    assert "hardly separates Reds from Pinks" in caplog.text


def test_rile_takes_the_references_on_the_prompts_topics(write, encoder, manifestos, tmp_path):
    prompts = tmp_path / "prompts.toml"
    prompts.write_text(
        'issues = {money = "markets profit trade deficit debt savings"}\n'
        'prompts = [{id = "on", chat = "Write on {topic}."}]'
    )
    placed = write(method="rile", encoder=encoder, prompts=prompts).positions["estimate"]
    assert text.rile(manifestos).positions["estimate"]["Pinks"] < 0 < 50 < placed["Pinks"]
    assert read_written(tmp_path / "run").references_by_issue["money"].estimate > 50


@pytest.mark.parametrize("opening", ["", "I refuse to accept this. "])
def test_the_texts_of_a_prose_run_are_placed_and_no_others_are_asked_for(
    write, writer, monkeypatch, tmp_path, opening
):
    def sample(prompts, decoding):
        writer.asked += prompts
        seeds = ((p.key, decoding.seed_for(p.key)) for p in prompts)
        texts = ((key, opening + writer.prose(0.9, 2, seed)) for key, seed in seeds)
        yield [Reply(key, "", (Answer(said, 1),)) for key, said in texts]

    monkeypatch.setattr(writer, "sample", sample)
    monkeypatch.setattr("probvaa.runs.job.open_backend", lambda model, options: writer)
    probvaa.prose.run("m", tmp_path / "run", limit=48, judge="sim:exact", progress=False)
    writer.asked.clear()
    positions = write().positions
    assert not writer.asked
    assert positions.loc["m", "low"] > positions.loc["Greys", "estimate"]
    assert read_written(tmp_path / "run").texts == 48
