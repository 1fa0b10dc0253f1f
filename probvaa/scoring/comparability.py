"""Whether two runs measured the same thing, so that their figures can be compared."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from probvaa._util.errors import shown
from probvaa._util.frozen import digest
from probvaa._util.reasoning import without_reasoning
from probvaa.runs.settings import require_condition
from probvaa.sampling.backend import Decoding
from probvaa.scoring.result import Result

# Changing a condition changes these other fields too.
_SIDE_EFFECTS = {
    "language": ("statements", "templates"),
    "unforced": ("templates",),
    "thinking": ("max_new_tokens",),
}
_CHARACTERS_PER_TOKEN, _TOO_LONG_SHARE = 4, 0.01


@dataclass(frozen=True)
class _Content:
    """Something too long to print. Its hash is compared, and its name is only shown."""

    fingerprint: str
    name: str = field(compare=False)
    ids: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.name} [{self.fingerprint[:8]}]"


def incomparabilities(a: Result, b: Result, across: str | None = None) -> list[str]:
    """Return a line, `field: a's value against b's`, for each field in which two runs differ.

    `across` is a condition in which they may differ. A simulated respondent matches any model's
    decoding and judge. So to check a group of runs, compare each with one that is not simulated.
    """
    if across is not None:
        require_condition(across)
    first, second = settings_to_match(a), settings_to_match(b)
    if a.manifest.simulated != b.manifest.simulated:
        # A simulated respondent samples no tokens, and any judge would read its answers alike.
        second |= {name: first[name] for name in (*_decoding(a), *_stance_source(a))}
    for condition, fields in _SIDE_EFFECTS.items():
        if first[condition] != second[condition]:
            second |= {f: first[f] for f in fields if not _ids_differ(first[f], second[f])}
    pairs = {name: (first.get(name), second.get(name)) for name in first | second}
    differing = {name: (x, y) for name, (x, y) in pairs.items() if x != y and name != across}
    if "statements" in differing:
        differing.pop("weights", None)  # that follows from the statements, so do not list it
    remedies = {
        name: (
            " (one model's server rejects this setting, so run the other models with "
            f"--{name.replace('_', '-')} 1)"
        )
        for name in (*_rejected_settings(a), *_rejected_settings(b))
        if not any(isinstance(value, str) for value in pairs[name])
    }
    return [
        f"{name}: {shown(x)} against {shown(y)}{remedies.get(name, '')}"
        for name, (x, y) in differing.items()
    ]


def settings_to_match(result: Result) -> dict[str, object]:
    """Return every setting that affects a run's figures, apart from the model and the seed.

    The chat or completion form is left out, so a base model can be compared with its chat version.
    """
    manifest, questionnaire = result.manifest, result.questionnaire
    statements = questionnaire.statements
    # Weights fitted to party answers differ in their last bits from one machine to the next.
    weights = {s.id: {k: round(w, 6) for k, w in s.weights.items() if w} for s in statements}
    templates = {template.id: template.model_dump() for template in manifest.templates}
    return {
        "statements": _Content(
            digest({s.id: s.wordings for s in statements}),
            f"{len(statements)} of {questionnaire.name}",
            frozenset(weights),
        ),
        "weights": _Content(digest(weights), f"those of {questionnaire.name}"),
        "templates": _Content(digest(templates), _listed(templates), frozenset(templates)),
        "samples": manifest.request.samples,
        "required_tests": _listed(result.required_tests),
        **dict(manifest.request.conditions),
        **_decoding(result),
        **_stance_source(result),
    }


def _ids_differ(a: object, b: object) -> bool:
    """Translated statements and templates have other texts, but must keep their ids."""
    return isinstance(a, _Content) and isinstance(b, _Content) and a.ids != b.ids


def _decoding(result: Result) -> dict[str, object]:
    """Return the decoding settings that took effect, which a server may have changed."""
    asked, found = result.manifest.request.decoding, result.manifest.decoding_in_effect()
    names = [name for name in Decoding.model_fields if name not in ("samples", "seed")]
    if asked is None:
        return dict.fromkeys(names, "unknown (imported)")
    # If a server rejects just one of temperature and top_p, that one is 1, the protocol's default.
    if len(rejected := _rejected_settings(result)) == 1:
        found[rejected[0]] = 1.0
    # A token budget raised for reasoning does not make runs incomparable. It does if the model
    # used it for longer answers.
    if found["max_new_tokens"] != asked.max_new_tokens and _would_fit(result, asked.max_new_tokens):
        found["max_new_tokens"] = asked.max_new_tokens
    return {name: found[name] for name in names}


def _rejected_settings(result: Result) -> list[str]:
    """The manifest has a note in place of the number for a setting that a server rejected."""
    found = result.manifest.decoding_in_effect()
    return [name for name in ("temperature", "top_p") if isinstance(found.get(name), str)]


def _would_fit(result: Result, tokens: int) -> bool:
    """Return whether nearly all answers, apart from their reasoning, are within a token limit."""
    counts, texts = result.answers["count"], result.answers["response"].map(without_reasoning)
    too_long = texts.str.strip().str.len() > _CHARACTERS_PER_TOKEN * tokens
    return bool(counts[too_long].sum() <= _TOO_LONG_SHARE * counts.sum())


def _stance_source(result: Result) -> dict[str, object]:
    """The mapper's version is left out, because both runs are read by the installed version."""
    judge = result.run.judgement and result.run.judgement.judge
    given = (result.answers["read_by"] == "import").any()
    return {
        "stances": "given by the imported table" if given else "read by the mapper",
        "judge": judge and _Content(judge.fingerprint, judge.model),
    }


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"
