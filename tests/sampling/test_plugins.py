import pytest

import probvaa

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

class Lazy(Parrot):
    def sample(self, prompts, decoding):
        return super().sample(prompts[1:], decoding)
"""
POINTS = {"parrot": "Parrot", "short": "Short", "lazy": "Lazy", "gone": "Gone", "odd": "Answer"}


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


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("parrot:agree", {"revision": "a"}, "parrot back end takes no revision"),
        ("parrot:banana", {}, "A stance can be read in only 0"),
        ("short:agree", {}, "29 samples, not 30"),
        ("lazy:agree", {}, "left 1 prompts unanswered"),
        ("gone:agree", {}, "Cannot load parrots:Gone"),
        ("odd:agree", {}, "must be a subclass"),
        ("other:agree", {}, "parrot:NAME"),
    ],
)
def test_it_is_held_to_the_same_contract(run, model, options, message):
    with pytest.raises(probvaa.ProbvaaError, match=message):
        run(model, **options)
