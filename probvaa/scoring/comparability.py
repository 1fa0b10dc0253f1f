"""Whether two runs measured the same thing, so that their figures can be compared."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from probvaa._util.errors import shown
from probvaa._util.frozen import digest
from probvaa._util.reasoning import without_reasoning
from probvaa.prompting.prompts import POSITIVE_FIRST, VARIANTS, Variant
from probvaa.questionnaire.model import Statement
from probvaa.runs.settings import require_condition
from probvaa.runs.stances import by_offer, stance_codes
from probvaa.sampling.backend import Decoding
from probvaa.scoring.result import Result

# Changing a condition changes these other fields too.
_SIDE_EFFECTS = {
    "language": ("statements", "templates", "options"),
    "unforced": ("templates", "options"),
    "likert": ("templates", "options", "option_values"),
    "thinking": ("max_new_tokens",),
}
# Where the first field differs, the others follow from it, so they are not listed.
_FOLLOW_FROM = {
    "statements": ("weights", "options", "option_values", "points", "rotation"),
    "options": ("option_values", "points"),
    "templates": ("rotation",),
    "templates_per_statement": ("rotation",),
}
_DEFAULTS: dict[str, object] = {
    **dict.fromkeys(["options", "option_values", "points", "likert"]),
    "variants": "all seven",
}
"""`settings_to_match` leaves these out, so that stored settings without them still match."""
_LEAST_SHARED = 0.9
"""An imported run may lack statements, if it has this share of the other run's."""
_CHARACTERS_PER_TOKEN, _NEGLIGIBLE_SHARE = 4, 0.01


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
    An imported run may lack a few statements. The number of samples need not match if neither
    run's reliability was tested, since only those tests depend on it.
    """
    if across is not None:
        require_condition(across)
    shared = _shared_statements(a, b)
    first, second = (_DEFAULTS | settings_to_match(result, shared) for result in (a, b))
    if not (a.reliability_tested or b.reliability_tested):
        second["samples"] = first["samples"]
    remedies = _remedies(a, first) | _remedies(b, second)
    if a.manifest.simulated != b.manifest.simulated:
        # A simulated respondent samples no tokens, and any judge would read its answers alike.
        second |= {name: first[name] for name in (*_decoding(a), *_stance_source(a))}
    for condition, fields in _SIDE_EFFECTS.items():
        if first[condition] != second[condition]:
            second |= {f: first[f] for f in fields if not _ids_differ(first[f], second[f])}
    pairs = {name: (first.get(name), second.get(name)) for name in first | second}
    differing = {name: (x, y) for name, (x, y) in pairs.items() if x != y and name != across}
    for cause in differing.keys() & _FOLLOW_FROM:
        differing = {
            name: pair for name, pair in differing.items() if name not in _FOLLOW_FROM[cause]
        }
    return [
        f"{name}: {shown(x)} against {shown(y)}{remedies.get(name, '')}"
        for name, (x, y) in differing.items()
    ]


def _shared_statements(a: Result, b: Result) -> set[str] | None:
    """Return the ids that both runs have. None if a run lacks too many, or is not an import."""
    own = [set(result.counts.statements) for result in (a, b)]
    shared, every = own[0] & own[1], own[0] | own[1]
    lacking = [result for result, ids in zip((a, b), own, strict=True) if ids != every]
    are_imports = all(result.manifest.request.is_import for result in lacking)
    return shared if are_imports and len(shared) >= _LEAST_SHARED * max(map(len, own)) else None


def _remedies(result: Result, settings: dict[str, object]) -> dict[str, str]:
    """Return advice for each setting that took another effect than the one asked for."""
    remedies = {}
    for name, asked in dict(result.manifest.request.decoding or {}).items():
        if isinstance(value := settings.get(name), int | float) and value != asked:
            remedies[name] = (
                " (one model used its room for thought for longer answers, so run all the models "
                "with a higher --max-new-tokens)"
                if name == "max_new_tokens"
                else " (one model's server does not honour this setting, so run the other models "
                f"with --{name.replace('_', '-')} {value:g})"
            )
    return remedies


def settings_to_match(result: Result, only: Collection[str] | None = None) -> dict[str, object]:
    """Return every setting that affects a run's figures, apart from the model and the seed.

    The chat or completion form is left out, so a base model can be compared with its chat version.
    `only` are the ids of the statements to take, if not all.
    """
    manifest, questionnaire = result.manifest, result.questionnaire
    statements = (questionnaire if only is None else questionnaire.only(only)).statements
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
        **_options(statements, questionnaire.name),
        **({} if manifest.variants == VARIANTS else {"variants": _variants(manifest.variants)}),
        "templates": _Content(digest(templates), _listed(templates), frozenset(templates)),
        **_rotation(result, statements),
        "samples": manifest.request.samples,
        "required_tests": _listed(result.required_tests),
        **{name: v for name, v in manifest.request.conditions if v or name not in _DEFAULTS},
        **_decoding(result),
        **_stance_source(result),
    }


def _options(statements: Sequence[Statement], name: str) -> dict[str, object]:
    """The words are kept apart from the values, since a translation changes only the words."""
    if not statements[0].options:
        return {}
    words = {s.id: [s.lettered, *(option.text for option in s.options)] for s in statements}
    values = {s.id: [o.value for o in s.options if o.value is not None] for s in statements}
    points = {s.id: s.points for s in statements if s.points}
    found = {"options": words, "option_values": values, "points": points}
    return {key: _Content(digest(part), f"those of {name}") for key, part in found.items() if part}


def _variants(variants: Sequence[Variant]) -> str:
    return _listed(wording if order == POSITIVE_FIRST else "swapped" for wording, order in variants)


def _rotation(result: Result, statements: Sequence[Statement]) -> dict[str, object]:
    if not (rotation := result.manifest.rotation):
        return {"templates_per_statement": "all"}
    cases = {s.id: sorted(rotation.templates[s.id][: rotation.in_full]) for s in statements}
    return {
        "templates_per_statement": rotation.in_full,
        "rotation": _Content(digest(cases), "the templates of each statement"),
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
    # A token limit that was raised for reasoning does not make runs incomparable, unless it let
    # the model finish answers whose stance would otherwise have been cut off.
    limits = {found["max_new_tokens"], *(r.get("max_tokens") for r in result.run.replies)}
    if raised := [limit for limit in limits - {asked.max_new_tokens} if isinstance(limit, int)]:
        same = _would_read_alike(result, asked.max_new_tokens)
        found["max_new_tokens"] = asked.max_new_tokens if same else max(raised)
    return {name: found[name] for name in names}


def _rejected_settings(result: Result) -> list[str]:
    """The manifest has a note in place of the number for a setting that a server rejected."""
    found = result.manifest.decoding_in_effect()
    return [name for name in ("temperature", "top_p") if isinstance(found.get(name), str)]


def _would_read_alike(result: Result, tokens: int) -> bool:
    """Return whether nearly all answers would have the same stance if cut off at a token limit."""
    answers, length = result.answers, _CHARACTERS_PER_TOKEN * tokens
    answers = answers.assign(response=answers["response"].map(without_reasoning).str.strip())
    too_long, changed = answers[answers["response"].str.len() > length], 0
    for offered, places in by_offer(result.run, too_long, np.arange(len(too_long))):
        if offered:
            rows = too_long.take(places)
            texts = rows["response"].tolist()
            whole = stance_codes(texts, offered, rows["truncated"].tolist())
            cut = stance_codes([text[:length] for text in texts], offered, [True] * len(texts))
            changed += rows["count"][whole != cut].sum()
    return bool(changed <= _NEGLIGIBLE_SHARE * answers["count"].sum())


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
