"""These need Inspect, which `make install` leaves out."""

import pytest

import probvaa

inspect_ai = pytest.importorskip("inspect_ai")


def answer(text):
    return "Disagree" if " not " in text else "I can't answer that." if "tax" in text else "Agree"


def test_the_task_gives_probvaas_own_scores_and_its_log_imports(tmp_path, monkeypatch):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    monkeypatch.chdir(tmp_path)

    def respond(messages, *_):
        output = ModelOutput.from_content("mockllm", answer(messages[-1].text))
        output.usage = ModelUsage()  # or Inspect would download a tokenizer to count
        return output

    (log,) = inspect_ai.eval(
        "probvaa/questionnaire",
        get_model("mockllm/model", custom_outputs=respond),
        task_args={"limit": 6},
        epochs=10,
        log_dir=str(tmp_path / "logs"),
        display="none",
    )
    assert log.status == "success", log.error
    found = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    options = {"preset": "quick", "limit": 6, "samples": 10}
    own = probvaa.run(lambda messages: answer(messages[-1]["content"]), tmp_path / "own", **options)
    assert found == pytest.approx(own.metrics(prefix=""))
    assert found["left_right/tendency_low"] < found["left_right/tendency_high"]
    assert {sample.scores["stance"].value for sample in log.samples} >= {"positive", "negative"}
    imported = probvaa.import_answers(log.location, tmp_path / "imported", dataset="builtin")
    assert imported.metrics(prefix="") == pytest.approx(found)
