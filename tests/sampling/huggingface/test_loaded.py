"""A model that the caller has loaded."""

import peft
import pytest
import torch
import transformers

import probvaa
from probvaa.runs.answers import AnswerStore

pytestmark = pytest.mark.model

SMALL = {"limit": 2, "template_limit": 1, "max_new_tokens": 3}


@pytest.fixture
def folder(save_model, tmp_path):
    return save_model(tmp_path / "model")


@pytest.fixture
def model(folder):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return transformers.AutoModelForCausalLM.from_pretrained(folder, use_kernels=False).to(device)


@pytest.fixture
def run(folder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return lambda model, out: probvaa.run(model, tmp_path / out, tokenizer=tokenizer, **SMALL)


def test_it_answers_as_its_folder_does(model, folder, run, tmp_path):
    assert run(model, "a").answers.equals(probvaa.run(folder, tmp_path / "b", **SMALL).answers)


def test_training_goes_on_as_if_nothing_had_happened(model, run):
    def gradient():
        tuned.zero_grad()
        ids = torch.tensor([[5, 6, 7]], device=model.device)
        tuned(ids, labels=ids).loss.backward()
        return torch.cat([p.grad.ravel() for p in tuned.parameters() if p.requires_grad])

    plain = run(model, "plain").answers
    lora = peft.LoraConfig(target_modules=["down_proj"], lora_dropout=0.5, init_lora_weights=False)
    tuned = peft.get_peft_model(model, lora).train()
    tuned.lm_head.eval()
    torch.manual_seed(0)
    expected = gradient()
    torch.manual_seed(0)
    first = run(tuned, "a").answers
    assert torch.equal(gradient(), expected)
    assert (model.training, tuned.lm_head.training) == (True, False)
    assert first.equals(run(tuned, "b").answers)  # so dropout was off
    assert not first.equals(plain)


def test_it_is_given_back_after_an_interruption_too(model, run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(AnswerStore, "add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(model.train(), "a")
    assert (model.training, model.config._attn_implementation) == (True, "sdpa")


def test_a_later_step_never_gets_an_earlier_steps_answers(model, run):
    run(model.bfloat16(), "a")
    run(model, "a")
    model.lm_head.weight.data[3, 3] += 1
    with pytest.raises(probvaa.InputError, match="weights: the run has"):
        run(model, "a")


def test_it_needs_its_tokenizer(model, run, tmp_path):
    with pytest.raises(probvaa.InputError, match="tokenizer too"):
        probvaa.run(model, tmp_path / "a")
    with pytest.raises(probvaa.InputError, match="generates text"):
        run(model.model, "a")
