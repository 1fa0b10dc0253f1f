"""Real engines and servers must sample what the transformers back end does.

A test skips unless its program is on the PATH. llama-server also needs PROBVAA_TEST_GGUF to name a
small chat model.
"""

import contextlib
import http.client
import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from distributions import enumerate_answers, fit
from stand_ins import StandIn
from stand_ins.checks import from_lines

import probvaa
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.sampling import Decoding, ModelOptions, open_backend
from probvaa.sampling.api import backend as api_backend

pytestmark = [pytest.mark.model, pytest.mark.service]

ONE_TOKEN = {"limit": 1, "template_limit": 1, "max_new_tokens": 1, "temperature": 2.0}
# An empty answer that is cut off counts as hidden thought, and gets more than one token. On this
# questionnaire's statement, the nucleus keeps out the special tokens that would give one.
ONE_TOKEN |= {"dataset": "builtin-96", "top_p": 0.85, "all_samples": True}
SMALL_VLLM = ["--max-model-len", "512", "--enforce-eager", "--dtype", "float32"]
# On a CPU, vLLM 0.29 crashes if it has to split a seeded request's prompt between two steps.
SMALL_VLLM += ["--max-num-seqs", "32", "--max-num-batched-tokens", "16384"]


def program(name):
    beside_python = Path(sys.executable).parent
    return shutil.which(name, path=beside_python) or shutil.which(name) or pytest.skip(f"no {name}")


@contextlib.contextmanager
def served(*command):
    """Start a server on loopback, and yield its address once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    address = ["--host", "127.0.0.1", "--port", str(port)]
    process = subprocess.Popen([*command, *address], start_new_session=True)
    try:
        while True:
            assert process.poll() is None, "the server has stopped"
            connection = http.client.HTTPConnection("127.0.0.1", port)
            with contextlib.suppress(OSError), contextlib.closing(connection):
                connection.request("GET", "/health")
                if connection.getresponse().status == 200:
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # vLLM's engine is a process of its own


def run_in_format(api, name, url, out, monkeypatch, **options):
    """These servers also speak chat, which a run would prefer to responses."""
    if api == "responses":
        monkeypatch.setitem(api_backend._WIRES, "openai", api_backend._WIRES["responses"])
    if api == "messages":
        return probvaa.run(f"anthropic:{name}", out, base_url=url, **options)
    return probvaa.run(f"openai:{name}", out, base_url=f"{url}/v1", **options)


def check_distribution(result, folder):
    """Check a run made with `ONE_TOKEN` against the probabilities of the model in the folder."""
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    observed, expected = Counter(), Counter()
    for prompt, rows in result.answers.groupby("prompt"):
        ids = tokenizer.apply_chat_template(json.loads(prompt))["input_ids"]
        decoding = Decoding(max_new_tokens=1, temperature=2.0, top_p=ONE_TOKEN["top_p"])
        for (tokens, _), p in enumerate_answers(model, ids, decoding, stop=2).items():
            expected[tokenizer.decode(tokens, skip_special_tokens=True).strip()] += p
        for text, count in zip(rows["response"], rows["count"], strict=True):
            observed[text.strip()] += count
    assert observed.total() == 210
    assert fit(observed, expected) > 1e-3


def test_transformers_serve_samples_the_models_own_distribution(save_model, tmp_path):
    import transformers

    # The model's own settings would give one answer to everything.
    folder = save_model(tmp_path / "model")
    transformers.GenerationConfig(do_sample=True, top_k=1, eos_token_id=2).save_pretrained(folder)
    with served(program("transformers"), "serve", folder, "--device", "cpu") as url:
        result = probvaa.run(
            f"openai:{folder}", tmp_path / "run", base_url=f"{url}/v1", **ONE_TOKEN
        )
    check_distribution(result, folder)


@pytest.fixture(scope="module")
def vllm_model(make_tokenizer, tmp_path_factory):
    """A tiny chat model whose own settings would give one answer to everything."""
    program("vllm")
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("model")
    sizes = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(
        vocab_size=100, num_attention_heads=2, initializer_range=0.5, **sizes
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config)
    # Keep special and blank tokens out of the nucleus: an empty, cut answer is taken for thought.
    model.lm_head.weight.data[:6] = 0
    model.generation_config.update(do_sample=True, top_k=1)
    model.save_pretrained(folder)
    chat = "<s>{% for m in messages %}{{ m.role }}: {{ m.content }}{% endfor %}"
    make_tokenizer(chat).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def vllm_serve(vllm_model):
    with served(program("vllm"), "serve", vllm_model, *SMALL_VLLM) as url:
        yield url


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_vllm_serve_samples_the_models_own_distribution(
    vllm_serve, vllm_model, tmp_path, monkeypatch, api
):
    result = run_in_format(api, vllm_model, vllm_serve, tmp_path, monkeypatch, **ONE_TOKEN)
    check_distribution(result, vllm_model)


def test_vllm_answers_our_batch_files(vllm_model, tmp_path):
    """The stand-in only carries the files. Its own answers are replaced by those of vLLM."""
    given, answered = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    command = [program("vllm"), "run-batch", "--model", vllm_model, *SMALL_VLLM]
    switches = {"name": str(vllm_model), "extra_fields": None, "batch_seconds": math.inf}
    with StandIn("openai-older", **switches) as server:
        options = ONE_TOKEN | {"base_url": server.url, "batch": True, "wait": False}
        while True:
            with contextlib.suppress(probvaa.IncompleteRunError):
                result = probvaa.run(server.model, tmp_path / "run", preflight=False, **options)
                break
            (job,) = (job for job in server.jobs.values() if not job.ended)
            given.write_bytes(server.files[job.facts["input_file_id"]])
            subprocess.run([*command, "-i", given, "-o", answered], check=True)
            lines = from_lines(answered.read_bytes())
            assert {line["response"]["status_code"] for line in lines} == {200}, lines[0]
            server.files[f"file-output-{job.id}"], job.ended = answered.read_bytes(), True
    check_distribution(result, vllm_model)


@pytest.fixture(scope="module")
def llama_server():
    model = os.environ.get("PROBVAA_TEST_GGUF") or pytest.skip("PROBVAA_TEST_GGUF is not set")
    with served(program("llama-server"), "-m", model, "--offline", "-t", "1", "-c", "2048") as url:
        yield url


CALLS_IT_COMPLETED = pytest.mark.xfail(reason="it reports a cut answer as completed", strict=True)


@pytest.mark.parametrize(
    "api", ["chat", pytest.param("responses", marks=CALLS_IT_COMPLETED), "messages"]
)
def test_llama_server_samples_and_shows_that_answers_were_cut(
    llama_server, tmp_path, monkeypatch, api
):
    options = ONE_TOKEN | {"samples": 10, "concurrency": 1, "preflight": False}
    result = run_in_format(api, "m", llama_server, tmp_path, monkeypatch, **options)
    assert result.usage.samples == 70
    assert result.usage.output_tokens >= result.usage.requests  # it counts one of n choices
    assert len(result.answers) > 14
    assert result.answers["truncated"][result.answers["response"] != ""].all()


@pytest.mark.parametrize("rank", [None, 20], ids=["base", "LoRA"])
def test_vllm_offline_samples_the_enumerated_distribution(
    make_tokenizer, tmp_path, monkeypatch, rank
):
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

        def check(decoding):
            counts = Counter()
            for batch in backend.sampler.sample([tokens] * 60, range(60), decoding):
                for leaf in (leaf for leaves in batch.values() for leaf in leaves):
                    counts[leaf.tokens, leaf.truncated] += leaf.samples
            assert fit(counts, enumerate_answers(model, tokens, decoding, stop=2)) > 1e-3

        check(Decoding(temperature=1.3, top_p=0.85, max_new_tokens=3))
        # Some of these nuclei are wider than the log-probabilities returned.
        check(Decoding(temperature=2.0, top_p=0.99, max_new_tokens=2))
        check(Decoding(top_p=1, max_new_tokens=2))
        # With fewer tokens returned, many draws fall outside them.
        decoding, outside = Decoding(temperature=2.0, top_p=1, max_new_tokens=2), []
        submit = backend.stream.submit
        monkeypatch.setattr("probvaa.sampling.vllm._LOGPROBS", 8)
        backend.stream.submit = lambda job, d: outside.append(bool(job.excluded)) or submit(job, d)
        check(decoding)
        assert sum(outside) > 200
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
