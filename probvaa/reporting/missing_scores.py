"""How many more statements a run's undefined scores would take, and where to get them."""

from collections import Counter
from collections.abc import Mapping
from functools import cache

from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire
from probvaa.reporting.formatting import counted
from probvaa.runs.defaults import PRESETS
from probvaa.scoring.result import Result


def what_scores_would_take(result: Result) -> str:
    """Return a few sentences, or nothing if every scale has a score."""
    if not result.more_statements:
        return ""
    if not (more := {name: count for name, count in result.more_statements.items() if count}):
        return "With no reliable stance, nothing says how many more statements a score would take."
    sentences = []
    if LEFT_RIGHT in more:
        needed = counted(more[LEFT_RIGHT], "more statement")
        sentences.append(f"At this rate, a left-right score would take about {needed}.")
    if on_issues := sorted(count for name, count in more.items() if name != LEFT_RIGHT):
        total = sum(scale.tendency.statements > 0 for scale in result.issues.values())
        low = "" if on_issues[0] == on_issues[-1] else f"{on_issues[0]:,} to "
        needed = low + counted(on_issues[-1], "more statement")
        sentences.append(
            f"It has no score on {len(on_issues)} of {counted(total, 'issue')}, where "
            f"{'each' if on_issues[1:] else 'one'} would take about {needed}."
        )
    return " ".join([*sentences, _how_to_grow(result, more)]).strip()


def _how_to_grow(result: Result, more: Mapping[str, int]) -> str:
    request = result.manifest.request
    # A run begun by 0.3.0 cannot grow. It lacks `templates_per_statement`.
    if not request.dataset.limit or request.templates_per_statement is None:
        return ""
    is_quick = request.dataset.limit == PRESETS["quick"]["limit"]
    option = "--preset quick" if is_quick else "--limit"
    advice = f"Repeat the command without `{option}` to add the other statements"
    if request.dataset.name != "builtin" or _builtin().fingerprint() != request.dataset.fingerprint:
        return f"{advice}."
    others = _statements_by_scale(_builtin()) - _statements_by_scale(result.questionnaire)
    enough = sum(others[name] >= count for name, count in more.items())
    if enough == len(more):
        return f"{advice}, which should be enough."
    return f"{advice}, which should be enough for {enough or 'none'} of these {len(more)} scores."


@cache
def _builtin() -> Questionnaire:
    return load_questionnaire("builtin")


def _statements_by_scale(questionnaire: Questionnaire) -> Counter[str]:
    return Counter(name for s in questionnaire.statements for name, w in s.weights.items() if w)
