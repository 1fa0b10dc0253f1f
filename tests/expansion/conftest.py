import pytest

from probvaa import expansion
from probvaa.expansion import checks
from probvaa.sampling.backend import Answer, Backend, Reply


class ScriptedWriter(Backend):
    """Answers with `script(statement, task, attempt)`, and remembers what it was asked."""

    def __init__(self):
        self.asked, self.loads, self.stop_after = [], 0, None

    def script(self, statement, task, attempt):
        if task == "paraphrase":
            return [statement.replace("should", verb) for verb in ("must", "ought to", "has to")]
        return [
            statement.replace(*{"negation": ("should", "should not")}.get(task, ("more", "fewer")))
        ]

    def identity(self):
        return {"backend": "scripted"}

    def load(self, prompts, decoding):
        self.loads += 1
        return {}

    def sample(self, prompts, decoding):
        for prompt in prompts:
            if len(self.asked) == self.stop_after:
                raise KeyboardInterrupt
            self.asked.append(prompt)
            first, *others = self.script(prompt.statement_text, prompt.task, decoding.seed)
            answers = Answer(first, decoding.samples - len(others)), *(Answer(t, 1) for t in others)
            yield [Reply(prompt.key, "", answers)]


class WordNli:
    """Contradiction is an odd number of reversing words; "big" says more than the rest."""

    def infer(self, pairs):
        return [self._one(premise.split(), hypothesis.split()) for premise, hypothesis in pairs]

    def _one(self, premise, hypothesis):
        if sum(word in ("not", "fewer") for word in premise + hypothesis) % 2:
            return 0, 0, 1
        return (0, 1, 0) if "big" in hypothesis and "big" not in premise else (1, 0, 0)


class WordModel:
    """Is surprised by a misspelt word and a rare name, and a little by a wrong article."""

    def surprises(self, text):
        gaps = {"shud": 20, "Xanten": 20, "An": 5}
        return [(sum(word.encode()), gaps.get(word, 0)) for word in text.split()]


@pytest.fixture
def writer(monkeypatch):
    """Puts a scripted writer and two rules in the place of the three models."""

    def start(self, model, memory):
        rule = WordNli() if isinstance(self, checks.Checker) else WordModel()
        self._identity, self._memory, self._model = "words", memory, rule

    def open_writer(model, options, real=expansion.open_writer):
        return real(model, options) if model.startswith("sim:") else scripted

    scripted = ScriptedWriter()
    monkeypatch.setattr(expansion, "open_writer", open_writer)
    monkeypatch.setattr(checks.Checker, "__init__", start)
    monkeypatch.setattr(checks.GrammarChecker, "__init__", start)
    return scripted
