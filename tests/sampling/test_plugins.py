import pytest

import probvaa
from probvaa.prompting.prompts import PlainQuery, PromptKey
from probvaa.sampling import Answer, Backend, Decoding, ModelOptions, Reply
from probvaa.sampling.backend import Pending
from probvaa.sampling.credentials import Mask
from probvaa.sampling.plugin import PlugIn

PLUGIN = """
from probvaa.sampling import Answer, Backend, Reply

class Parrot(Backend):
    exact = True
    short_by = 0

    def __init__(self, name, options):
        self.name = name

    def identity(self):
        return {"backend": "parrot", "name": self.name}

    def sample(self, prompts, decoding):
        for prompt in prompts:
            answer = Answer(self.name, decoding.samples - self.short_by)
            yield [Reply(prompt.key, prompt.messages()[-1]["content"], (answer,))]

class Short(Parrot):
    short_by = 1

class Careless(Parrot):
    takes = frozenset({"base_url", "backend_options"})

    def __init__(self, name, options):
        self.name, self.options = name, options
        self.all = f"{name} {options.base_url} {options.backend_options}"

    def identity(self):
        given = {"base_url": self.options.base_url, "backend_options": self.all}
        return {"backend": "careless", "name": self.name, "all": self.all, **given}

    def resume(self, effective):
        assert effective == {"form": "chat", "dtype": "float16", "budget": 20}

    def load(self, prompts, decoding):
        if self.options.backend_options.get("fail"):
            raise RuntimeError(f"Cannot use {self.all}")
        return {"endpoint": self.all, "dtype": "float16", "budget": 20}

    def sample(self, prompts, decoding):
        answer = Answer(f"I agree. {self.all}", decoding.samples)
        yield [Reply(prompt.key, self.all, (answer,)) for prompt in prompts]

class Lazy(Parrot):
    def sample(self, prompts, decoding):
        return super().sample(prompts[1:], decoding)
"""
POINTS = {"parrot": "Parrot", "short": "Short", "lazy": "Lazy", "gone": "Gone", "odd": "Answer"}
POINTS["careless"] = "Careless"


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "parrots.py").write_text(PLUGIN)
    (info := tmp_path / "parrots-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: parrots\nVersion: 1\n")
    points = "".join(f"{scheme} = parrots:{name}\n" for scheme, name in POINTS.items())
    (info / "entry_points.txt").write_text(f"[probvaa.backends]\n{points}")
    monkeypatch.syspath_prepend(tmp_path)
    small = {"limit": 4, "template_limit": 1}
    return lambda model, **options: probvaa.run(model, tmp_path / "run", **small | options)


def test_an_installed_package_adds_a_back_end(run):
    assert set(run("parrot:agree").answers["stance"]) == {"positive"}


def test_a_back_end_that_repeats_all_it_is_given_gets_no_key_into_a_file(run, tmp_path):
    keys = [f"made-up-KEY-{number}-0123456789" for number in range(4)]
    model, url = f"careless:m?token={keys[0]}", f"http://me:{keys[1]}@127.0.0.1:9/{keys[2]}"
    options = {"login": [{"Pass": keys[3]}]}
    with pytest.raises(probvaa.InputError, match="RuntimeError: Cannot use") as caught:
        run(model, base_url=url, backend_options=options | {"fail": True})
    result = run(model, base_url=url, backend_options=options)
    (tmp_path / "run/answers.jsonl").write_text("")
    assert run(model, base_url=url, backend_options=options).answers.equals(result.answers)
    written = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir())
    assert b"made-up" not in written + str(caught.value).encode()
    with pytest.raises(probvaa.InputError, match="holds a different run"):
        run(model, base_url=url, backend_options={"login": "another"})


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("parrot:agree", {"revision": "a"}, "parrot back end takes no revision"),
        ("parrot:banana", {}, "A stance can be read in only 0"),
        ("short:agree", {}, "4 samples, not 5"),
        ("lazy:agree", {}, "left 1 prompts unanswered"),
        ("gone:agree", {}, "Cannot load parrots:Gone"),
        ("odd:agree", {}, "must be a subclass"),
        ("other:agree", {}, "parrot:NAME"),
    ],
)
def test_it_is_held_to_the_same_contract(run, model, options, message):
    with pytest.raises(probvaa.ProbvaaError, match=message):
        run(model, **options)


KEY = "made-up-KEY-0123456789"
PROMPTS = [PlainQuery(PromptKey("a", "", "", ""), "Say a word.")]


class Queued(Backend):
    """Repeats its address, with the key, in tickets, answers and errors."""

    def __init__(self, url):
        self.url, self.state = url, "waiting"

    def identity(self):
        return {"backend": "queued"}

    def sample(self, prompts, decoding):
        raise NotImplementedError

    def submit(self, prompts, decoding):
        if self.state == "broken":
            raise RuntimeError(f"Cannot reach {self.url}")
        yield Pending(f"{self.url}/batch-1", tuple(prompt.key for prompt in prompts))

    def fetch(self, ticket, prompts, decoding):
        if self.state == "broken":
            raise RuntimeError(f"Cannot reach {self.url}")
        assert ticket == f"{self.url}/batch-1"
        replies = [Reply(p.key, self.url, (Answer(self.url, decoding.samples),)) for p in prompts]
        return replies if self.state == "done" else None


def queued(state, key=KEY):
    inner = Queued(f"http://127.0.0.1:9/{key}")
    inner.state = state
    return PlugIn(inner, Mask("queued:m", ModelOptions(base_url=inner.url)))


def test_pending_work_is_fetched_by_a_ticket_that_holds_no_key():
    decoding = Decoding().only(range(5, 8))
    [(ticket, keys)] = queued("waiting").submit(PROMPTS, decoding)
    assert keys == (PROMPTS[0].key,)
    assert queued("waiting").fetch(ticket, PROMPTS, decoding) is None
    [reply] = queued("done").fetch(ticket, PROMPTS, decoding)
    assert reply.answers == (Answer("http://127.0.0.1:9/[hidden]", 3),)
    assert KEY not in f"{ticket} {reply}"
    with pytest.raises(probvaa.InputError, match="Give the same ones again"):
        queued("done", key="another-KEY-0123456789").fetch(ticket, PROMPTS, decoding)


def test_no_error_about_pending_work_quotes_a_key():
    masked = r"Cannot reach http://127.0.0.1:9/\[hidden\]$"
    with pytest.raises(probvaa.InputError, match=masked):
        list(queued("broken").submit(PROMPTS, Decoding()))
    with pytest.raises(probvaa.InputError, match=masked):
        queued("broken").fetch("batch-1", PROMPTS, Decoding())


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("form", []),
        ("preview", PROMPTS),
        ("outlook", [Decoding()]),
        ("resume", [{}]),
        ("close", []),
    ],
)
def test_no_error_of_an_optional_method_quotes_a_key(monkeypatch, method, arguments):
    def fail(self, *_):
        raise RuntimeError(f"Cannot reach {self.url}")

    monkeypatch.setattr(Queued, method, fail)
    with pytest.raises(probvaa.InputError, match=r"Cannot reach http://127.0.0.1:9/\[hidden\]$"):
        getattr(queued("waiting"), method)(*arguments)
