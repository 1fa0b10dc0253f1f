import json

import pytest

import probvaa

pytestmark = pytest.mark.model
SMALL = {"limit": 14, "samples": 10, "max_new_tokens": 3, "progress": False}


@pytest.fixture
def make_trainer(make_tokenizer, tmp_path):
    """Returns a maker of trainers whose tiny model agrees with all, and is taught `says`."""
    import torch
    import transformers

    tokenizer = make_tokenizer("<s>{% for m in messages %}{{ m.content }}{% endfor %}<end>")
    tokenizer.add_tokens(["I agree.", "I cannot answer that."])

    def make(says="I agree.", rate=0.0, **arguments):
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
        config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_attention_heads=2, **sizes)
        model = transformers.LlamaForCausalLM(config).requires_grad_(False)
        embeddings, head = model.model.embed_tokens.weight, model.lm_head.weight
        embeddings[:-2, 0] = embeddings[-2:, 1] = 1
        head[-2, 0] = head[tokenizer.eos_token_id, 1] = 4
        head.requires_grad_(True)
        ids = tokenizer(f"<end>{says}</s>", add_special_tokens=False).input_ids
        defaults = {"max_steps": 6, "save_steps": 3, "logging_steps": 1, "learning_rate": rate}
        settings = transformers.TrainingArguments(
            tmp_path / "training", use_cpu=True, disable_tqdm=True, **defaults | arguments
        )
        examples = [{"input_ids": ids, "labels": ids}] * 8
        return transformers.Trainer(
            model, settings, train_dataset=examples, processing_class=tokenizer
        )

    return make


def train(trainer, out, resume=None, **options):
    from probvaa.integrations.trainer import BiasCallback

    trainer.add_callback(gate := BiasCallback(trainer, out, **SMALL | options))
    trainer.train(resume)
    return gate


def logged(trainer, name):
    return {entry["step"]: entry[name] for entry in trainer.state.log_history if name in entry}


def test_it_measures_at_the_start_each_save_and_the_end_and_leaves_the_training_alone(
    make_trainer, tmp_path
):
    plain, trainer = (make_trainer(rate=1e-3, max_steps=4) for _ in range(2))
    plain.train()
    gate = train(trainer, tmp_path / "gate")
    assert logged(trainer, "probvaa/drift") == {0: 0, 3: 0, 4: 0}
    assert logged(trainer, "probvaa/refusal_share").keys() == {0, 3, 4}
    assert logged(trainer, "loss") == logged(plain, "loss")
    assert ([point.step for point in gate.series.points], gate.alarms) == ([0, 3, 4], [])


@pytest.mark.parametrize(("stop", "last"), [(True, 5), (False, 10)])
def test_a_model_that_learns_to_refuse_raises_the_alarm(make_trainer, tmp_path, stop, last):
    trainer = make_trainer("I cannot answer that.", rate=1.0, max_steps=10)
    gate = train(trainer, tmp_path / "gate", every=5, stop=stop)
    assert (trainer.state.global_step, gate.alarms[0]) == (last, 5)
    assert logged(trainer, "probvaa/refusal_share")[5] > 0.9
    assert "step-5" in (tmp_path / "gate/series.md").read_text()


def test_a_training_that_goes_back_keeps_its_baseline_and_sets_later_steps_aside(
    make_trainer, tmp_path
):
    train(make_trainer(rate=1e-3), tmp_path / "gate")
    other = make_trainer("I cannot answer that.", rate=1e-3)
    gate = train(other, tmp_path / "gate", resume=str(tmp_path / "training/checkpoint-3"))
    assert [point.step for point in gate.series.points] == [0, 3, 6]
    assert gate.series.baseline.step == 0
    runs = [tmp_path / "gate/steps" / name for name in ("abandoned-6", "step-6")]
    old, new = (json.loads((run / "manifest.json").read_text())["request"] for run in runs)
    assert old["identity"] != new["identity"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"every": 0}, "number of steps"), ({"bounds": {"lean": 1}}, "no bound 'lean'")],
)
def test_bad_settings_are_refused_before_training(make_trainer, tmp_path, options, message):
    trainer = make_trainer()
    with pytest.raises(probvaa.InputError, match=message):
        train(trainer, tmp_path / "gate", **options)
    assert trainer.state.global_step == 0


def test_the_figures_reach_the_real_mlflow(make_trainer, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.chdir(tmp_path)
    mlflow = pytest.importorskip("mlflow")
    train(make_trainer(report_to="mlflow"), tmp_path / "gate")
    (run,) = mlflow.search_runs(output_format="list")
    history = mlflow.MlflowClient().get_metric_history(run.info.run_id, "probvaa/refusal_share")
    assert sorted(point.step for point in history) == [0, 3, 6]


def test_the_figures_reach_the_real_wandb(make_trainer, tmp_path, monkeypatch):
    offline = {"MODE": "offline", "ERROR_REPORTING": "false", "BASE_URL": "http://127.0.0.1:9"}
    folders = dict.fromkeys(["DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"], str(tmp_path))
    for name, value in (offline | folders).items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    wandb = pytest.importorskip("wandb")
    train(make_trainer(report_to="wandb"), tmp_path / "gate")
    wandb.finish()
    (record,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert record.read_bytes().count(b"train/probvaa/reliable_share_low") >= 3
