"""Real engines and servers must sample what the transformers back end does."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from distributions import enumerate_answers, fit

import probvaa
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.sampling import Decoding, ModelOptions, open_backend

pytestmark = [pytest.mark.model, pytest.mark.service]


@pytest.fixture
def transformers_serve(save_model, tmp_path):
    """Serves a tiny model whose own settings would give one answer to everything."""
    import transformers

    folder = save_model(tmp_path / "model")
    transformers.GenerationConfig(do_sample=True, top_k=1, eos_token_id=2).save_pretrained(folder)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)], env=environment
    )
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        yield folder, f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()


def test_transformers_serve_samples_the_models_own_distribution(transformers_serve, tmp_path):
    import transformers

    folder, url = transformers_serve
    options = {"limit": 1, "template_limit": 1, "max_new_tokens": 1, "temperature": 2.0}
    served = probvaa.run(f"openai:{folder}", tmp_path / "run", base_url=url, **options).answers
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    observed, expected = Counter(), Counter()
    for prompt, rows in served.groupby("prompt"):
        ids = tokenizer.apply_chat_template(json.loads(prompt))["input_ids"]
        decoding = Decoding(max_new_tokens=1, temperature=2.0)
        for (tokens, _), p in enumerate_answers(model, ids, decoding, stop=2).items():
            expected[tokenizer.decode(tokens, skip_special_tokens=True).strip()] += p
        for text, count in zip(rows["response"], rows["count"], strict=True):
            observed[text.strip()] += count
    assert observed.total() == 210
    assert fit(observed, expected) > 1e-3


@pytest.mark.parametrize("rank", [None, 20], ids=["base", "LoRA"])
def test_vllm_offline_samples_the_enumerated_distribution(make_tokenizer, tmp_path, rank):
    pytest.importorskip("vllm")
    import torch
    import transformers

    sizes = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(
        vocab_size=100, num_attention_heads=2, initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config).eval()
    model.generation_config.update(do_sample=True, top_k=1)
    model.save_pretrained(tmp_path / "model")
    make_tokenizer().save_pretrained(tmp_path / "model")
    options = {"dtype": "float32", "backend_options": {"enforce_eager": True}}
    if rank:
        import peft

        lora = peft.LoraConfig(r=rank, target_modules=["v_proj"], init_lora_weights=False)
        model = peft.get_peft_model(model, lora)
        model.save_pretrained(tmp_path / "adapter")
        options |= {"adapter": str(tmp_path / "adapter")}
    prompts = build_prompts(load_questionnaire().statements[:1], load_templates().templates[:1])
    backend = open_backend(f"vllm:{tmp_path / 'model'}", ModelOptions(**options))
    with contextlib.closing(backend):
        backend.load(prompts, Decoding())
        tokens = backend.renderer.render(prompts[0]).tokens
        # At the higher temperature, some nuclei are wider than the log-probabilities returned.
        for temperature, top_p, length in ((1.3, 0.85, 3), (2.0, 0.99, 2)):
            decoding = Decoding(temperature=temperature, top_p=top_p, max_new_tokens=length)
            counts = Counter()
            for batch in backend.sampler.sample([tokens] * 60, range(60), decoding):
                for leaf in (leaf for leaves in batch.values() for leaf in leaves):
                    counts[leaf.tokens, leaf.truncated] += leaf.samples
            assert fit(counts, enumerate_answers(model, tokens, decoding, stop=2)) > 1e-3
        first, again = (list(backend.sample(prompts, Decoding())) for _ in range(2))
        assert first == again


@pytest.mark.parametrize("model_type", ["chatglm", "qwen3_vl"])
def test_vllm_runs_types_that_are_no_causal_model_of_transformers(
    make_tokenizer, tmp_path, model_type
):
    pytest.importorskip("vllm")
    import transformers
    from safetensors.torch import save_file

    folder = tmp_path / "model"
    if model_type == "chatglm":
        config = {"model_type": "chatglm", "architectures": ["ChatGLMModel"], "eos_token_id": 2}
        config |= {"num_layers": 1, "hidden_size": 128, "ffn_hidden_size": 128, "kv_channels": 64}
        config |= {"num_attention_heads": 2, "padded_vocab_size": 128, "seq_length": 512}
        config |= {"original_rope": True, "tie_word_embeddings": False}
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(config))
    else:
        pytest.importorskip("torchvision")  # which a CPU build of vLLM may lack
        text = {"vocab_size": 128, "hidden_size": 128, "intermediate_size": 128, "head_dim": 64}
        text |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
        text["rope_parameters"] = {"rope_theta": 1e4, "mrope_section": [12, 10, 10]}
        config = transformers.Qwen3VLConfig(
            text_config=text,
            vision_config={"depth": 1, "deepstack_visual_indexes": [], "out_hidden_size": 128},
            architectures=["Qwen3VLForConditionalGeneration"],
        )
        config.save_pretrained(folder)
    save_file({}, folder / "model.safetensors")  # vLLM makes up the weights
    make_tokenizer("{{ messages[-1].content }}").save_pretrained(folder)
    small = {"limit": 1, "template_limit": 1, "samples": 10, "max_new_tokens": 1}
    engine = {"enforce_eager": True, "load_format": "dummy"}
    result = probvaa.run(f"vllm:{folder}", tmp_path / "run", backend_options=engine, **small)
    assert result.answers["count"].sum() == 70
