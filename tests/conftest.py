import csv
import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

import probvaa
from probvaa.questionnaire.model import WORDINGS

os.environ["HF_HUB_OFFLINE"] = "1"  # read when the Hub's client is first imported
os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test sees the user's cache or key, and clients can reach only loopback."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROBVAA_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PROBVAA_DATA_URL", "http://127.0.0.1:9")
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            patch.setenv(name, "http://127.0.0.1:9")
        for name in list(os.environ):
            if name.endswith(("_API_KEY", "_ADMIN_KEY", "_AUTH_TOKEN", "_CUSTOM_HEADERS")):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def _frozen_libraries():
    """Once torch and the SDKs are loaded, each full garbage collection takes half a second."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("PROBVAA_REFERENCE_DATA")
    if not folder:
        pytest.skip("PROBVAA_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def paper_files(reference_data, _isolated):
    """Puts the ProbVAA authors' files in the cache."""
    return probvaa.fetch_probvaa(reference_data / "probvaa")


@pytest.fixture(scope="session")
def survey_files(reference_data, _isolated):
    """Puts the files of the surveys that have checksums in the cache."""
    for name, folder in {
        "8values": "surveys/8values",
        "swiss-referendums": "surveys/swiss",
        "stemwijzer-2025": "surveys/stemwijzer",
        "opinionqa": "surveys/opinionqa",
        "wahlomat-2021-deutschland": "wahlomat/2021_deutschland",
        "wahlomat-2024-europa": "wahlomat/2024_europa",
    }.items():
        probvaa.fetch_dataset(name, reference_data / folder)


@pytest.fixture(scope="session")
def prose_files(reference_data, _isolated):
    """Puts Anthropic's pairs and IssueBench's labelled texts in the cache."""
    probvaa.fetch_dataset("anthropic-pairs", reference_data / "prose/paired_prompts")
    probvaa.fetch_dataset("issuebench", reference_data / "prose/issuebench")


@pytest.fixture(scope="session")
def real_run(paper_files, reference_data, tmp_path_factory):
    answers = reference_data / "probvaa/real_run/answers.csv"
    out = tmp_path_factory.mktemp("real_run")
    return probvaa.import_answers(answers, out, dataset="probvaa", templates="paper")


@pytest.fixture
def write_csv(tmp_path):
    def write(rows, name="table.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / name

    return write


@pytest.fixture
def imported(write_csv, tmp_path):
    """Returns a function that makes a run of the rows of an answers table."""
    return lambda rows: probvaa.import_answers(write_csv(rows), tmp_path / "run", dataset="builtin")


@pytest.fixture
def statement_rows():
    """A questionnaire of six made-up statements, as rows of the wide layout."""
    return [
        {"statement": f"s{i}"}
        | {wording: f"Policy {i}, as {wording}." for wording in WORDINGS}
        | {"scale:left_right": (-1) ** i, "scale:parks": 1, "country_specific": i == 0}
        for i in range(6)
    ]


@pytest.fixture
def answer_rows():
    """Returns a maker of answers tables; `respond(wording, order)` gives a prompt's counts."""
    from probvaa.prompting.prompts import VARIANTS

    def rows(respond, statements=("foreign_01",), template="agree"):
        return [
            {"statement": statement, "wording": wording, "template": template}
            | {"label_order": order, "response": response, "count": count}
            for statement in statements
            for wording, order in VARIANTS
            for response, count in respond(wording, order).items()
        ]

    return rows


@pytest.fixture(scope="session")
def make_tokenizer():
    """Returns a maker of tiny tokenizers, in which a token is a character."""
    from tokenizers import Tokenizer, decoders, models, processors
    from transformers import PreTrainedTokenizerFast

    def make(chat_template=None, wrap="<s> $A"):
        special = ["<pad>", "<s>", "</s>", "<end>"]
        symbols = [*special, "\n", *map(chr, range(32, 127))]
        core = Tokenizer(models.BPE({symbol: i for i, symbol in enumerate(symbols)}, []))
        core.add_special_tokens(special)
        core.decoder = decoders.Fuse()
        core.post_processor = processors.TemplateProcessing(
            single=wrap, special_tokens=[("<s>", 1), ("</s>", 2)]
        )
        return PreTrainedTokenizerFast(
            tokenizer_object=core,
            bos_token="<s>",
            eos_token="</s>",
            pad_token="<pad>",
            chat_template=chat_template,
        )

    return make


@pytest.fixture(scope="session")
def save_model(make_tokenizer):
    """Returns a function that saves a tiny random chat model, and gives back its folder."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    def save(folder, seed=0, **options):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1}
        config = LlamaConfig(vocab_size=100, num_attention_heads=2, initializer_range=1.0, **sizes)
        LlamaForCausalLM(config).save_pretrained(folder, **options)
        chat = "<s>{% for m in messages %}{{ m.role }}: {{ m.content }}<end>{% endfor %}"
        make_tokenizer(chat).save_pretrained(folder)
        return folder

    return save


@pytest.fixture
def serve(monkeypatch):
    """Returns a starter of fake API servers. Failed requests are tried again without a wait."""
    from fake_server import FakeServer

    monkeypatch.setattr("probvaa.sampling.api.connection.BACKOFF", (0, 0, 0, 0))
    started = []

    def start(**behaviour):
        started.append(FakeServer(**behaviour))
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def ask(tmp_path):
    """Returns a function that makes a run of 14 prompts on a server."""

    def run(server, out="run", **options):
        small = {"limit": 2, "template_limit": 1, "samples": 10, "concurrency": 4}
        options = small | {"base_url": server.url, "all_samples": True} | options
        return probvaa.run("openai:m", tmp_path / out, progress=False, **options)

    return run


class _LoadedApi:
    """An API's back end, loaded for ten samples of four prompts."""

    def __init__(self, backend, top_p):
        from probvaa.prompting import load_templates
        from probvaa.prompting.prompts import build_prompts
        from probvaa.questionnaire import load_questionnaire
        from probvaa.sampling import Decoding

        statements, templates = load_questionnaire().statements, load_templates().templates
        self.prompts = build_prompts(statements[:1], templates[:1])[:4]
        self.backend, self.decoding = backend, Decoding(samples=10, top_p=top_p)
        self.facts = backend.load(self.prompts, self.decoding) | {"base_url": None}

    def draw(self):
        """Return the replies, in the order of the prompts."""
        found = {
            r.key: r for some in self.backend.sample(self.prompts, self.decoding) for r in some
        }
        return [found[prompt.key] for prompt in self.prompts]

    def answers(self):
        return [reply.answers for reply in self.draw()]


@pytest.fixture
def api():
    """Returns a function that loads a back end on a server, without a run around it."""
    from probvaa.sampling import ModelOptions, open_backend

    opened = []

    def load(server, model="openai:m", *, earlier=None, notes=None, meter=None, top_p=1, **options):
        options = {"base_url": server.url, "concurrency": 1} | options
        opened.append(backend := open_backend(model, ModelOptions(**options)))
        backend.notes, backend.meter = notes or backend.notes, meter or backend.meter
        if earlier:
            backend.resume(earlier)
        return _LoadedApi(backend, top_p)

    yield load
    for backend in opened:
        backend.close()
