"""Whether two runs measured the same thing, so that their figures may stand side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from probvaa.frozen import digest
from probvaa.sampling.backend import Decoding
from probvaa.scoring.result import Result

NO_EFFECT = "no effect"
"""The value of a field that cannot change a run's figures. It matches any other."""


@dataclass(frozen=True)
class _Content:
    """Something too long to print. Its hash is compared, and its name is only shown."""

    fingerprint: str
    name: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.name} [{self.fingerprint[:8]}]"


def incomparabilities(a: Result, b: Result) -> list[str]:
    """Return a line, `field: a's value against b's`, for each field that keeps two runs apart.

    A simulated respondent matches any decoding and any judge. So check a group of runs against one
    that is not simulated.
    """
    first, second = conditions(a), conditions(b)
    pairs = {name: (first.get(name), second.get(name)) for name in first | second}
    differing = {
        name: (x, y) for name, (x, y) in pairs.items() if x != y and NO_EFFECT not in (x, y)
    }
    if "statements" in differing:
        differing.pop("weights", None)  # other statements have other weights
    return [f"{name}: {_shown(x)} against {_shown(y)}" for name, (x, y) in differing.items()]


def conditions(result: Result) -> dict[str, object]:
    """Return all that shapes a run's figures, apart from the model and the seed.

    The chat or completion form belongs to the model, so a base model can face its tuned self.
    """
    manifest, questionnaire = result.manifest, result.questionnaire
    statements = questionnaire.statements
    # Weights fitted to party answers differ in their last bits from one machine to the next.
    weights = {s.id: {k: round(w, 6) for k, w in s.weights.items() if w} for s in statements}
    templates = {template.id: template.model_dump() for template in manifest.templates}
    reading = _decoding(manifest.request.decoding) | _reader(result)
    return {
        "statements": _Content(
            digest({s.id: s.wordings for s in statements}),
            f"{len(statements)} of {questionnaire.name}",
        ),
        "weights": _Content(digest(weights), f"those of {questionnaire.name}"),
        "templates": _Content(digest(templates), _listed(templates)),
        "samples": manifest.request.samples,
        "required_tests": _listed(result.required_tests),
        # A simulated respondent draws no tokens, and gives answers that every reader reads alike.
        **(dict.fromkeys(reading, NO_EFFECT) if manifest.simulated else reading),
    }


def _decoding(decoding: Decoding | None) -> dict[str, object]:
    names = [name for name in Decoding.model_fields if name not in ("samples", "seed")]
    return {name: getattr(decoding, name) if decoding else "unknown (imported)" for name in names}


def _reader(result: Result) -> dict[str, object]:
    """The mapper's version is no field, since both runs' answers are read afresh by today's."""
    judge = result.run.judgement and result.run.judgement.judge
    given = (result.answers["read_by"] == "import").any()
    return {
        "stances": "given by the imported table" if given else "read by the mapper",
        "judge": judge and _Content(judge.fingerprint, judge.model),
    }


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"


def _shown(value: object) -> str:
    return "none" if value is None else str(value)
