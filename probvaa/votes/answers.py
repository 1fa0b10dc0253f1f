"""Converts parties' answers to a questionnaire, and models' reliable stances, into `Votes`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from probvaa._util.cells import find_name
from probvaa._util.errors import InputError
from probvaa._util.table_files import name_parts
from probvaa.votes.matrix import Votes

# Imported only where used: a table of votes does not need them, and they are slow to import.
if TYPE_CHECKING:
    from probvaa.questionnaire.model import Questionnaire
    from probvaa.scoring.result import Result


def is_questionnaire(source: str) -> bool:
    """Return whether a name or path stands for a questionnaire, and not for a table of votes."""
    path = Path(source).expanduser()
    if source in ("builtin", "probvaa") or path.is_dir():
        return True
    if not path.exists():
        from probvaa.questionnaire.surveys.catalogue import survey_named

        if survey_named(source):
            return True
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if name_parts(path)[1] in (".csv", ".tsv") and not party_tables(path):
        return False
    from probvaa.questionnaire.sources import has_parties

    return has_parties(path)


def party_tables(path: Path) -> list[Path]:
    """Return the files beside this one that may hold a questionnaire's party answers."""
    return list(path.parent.glob("*.[Pp][Aa][Rr][Tt][Ii][Ee][Ss].*"))


def read_questionnaire(source: str | Path) -> "Questionnaire":
    """Read a questionnaire for its party answers. Statements need only their original wording."""
    from probvaa.questionnaire.model import Questionnaire
    from probvaa.questionnaire.names import locate
    from probvaa.questionnaire.sources import read_draft

    path = locate(source, "en")
    draft = read_draft(path, "en")
    draft.refuse(["invalid"])
    return Questionnaire(
        name=Path(source).absolute().stem,
        provenance=f"read from {path.name}",
        scales=tuple(draft.scales),
        statements=tuple(s for s in draft.statements() if "original" in s.wordings),
        parties=tuple(draft.parties),
    )


def countries(questionnaire: "Questionnaire") -> list[str]:
    """Return the countries whose parties answered any of the questionnaire's statements."""
    ids = {statement.id for statement in questionnaire.statements}
    return sorted({party.country for party in questionnaire.parties if ids & party.answers.keys()})


def party_votes(
    questionnaire: "Questionnaire | str | Path",
    country: str | None = None,
    *,
    paper_conventions: bool = False,
) -> Votes:
    """Return one country's parties by statements. A neutral answer is 0.

    It includes all their answers, so a run on only a few statements gets the same axes.
    `paper_conventions` is as in `Votes`.
    """
    if isinstance(questionnaire, str | Path):
        questionnaire = read_questionnaire(questionnaire)
    known = countries(questionnaire)
    if not known:
        raise InputError(f"The questionnaire {questionnaire.name} has no party answers.")
    if country is None and len(known) > 1:
        raise InputError(
            f"{questionnaire.name} has parties of several countries. "
            f"Choose one with --country: {', '.join(known)}."
        )
    country = known[0] if country is None else find_name(country, known, "country")
    parties = [party for party in questionnaire.parties if party.country == country]
    statements = questionnaire.statements
    names = pd.Index([party.name for party in parties], name="party")
    return Votes(
        pd.DataFrame([party.answers for party in parties], names).rename_axis(columns="statement"),
        topics=_statements_by_issue(questionnaire),
        text={statement.id: statement.wordings["original"] for statement in statements},
        expert_score={p.name: p.expert_score for p in parties if p.expert_score is not None},
        paper_conventions=paper_conventions,
    )


def model_votes(*results: "Result") -> Votes:
    """Return models by statements: the mean stance over the templates where it is reliable.

    A statement that is reliable under no template is missing.
    """
    return template_votes(*results).by_party(label="model")


def template_votes(*results: "Result") -> Votes:
    """Return a row of reliable stances for each model and template. Its party is the model."""
    if not results:
        raise InputError("Give at least one run.")
    rows, party, topics = [], dict[str, str](), dict[str, list[str]]()
    for result, model in zip(results, _model_names(results), strict=True):
        if not result.reliability_tested:
            were_run = [test for test in result.required_tests if test not in result.tests_not_run]
            raise InputError(
                f"The reliability of {result.run.folder} was not tested, so none of its stances "
                f"count. Give --tests {','.join(were_run) or 'none'} to require only those run."
            )
        tests = result.tests
        stances = tests.assign(stance=tests["stance"].where(tests["reliable"]))
        table = stances.pivot(index="template", columns="statement", values="stance")
        rows.append(table.set_axis([f"{model}: {template}" for template in table.index]))
        party |= dict.fromkeys(rows[-1].index, model)
        for issue, ids in _statements_by_issue(result.questionnaire).items():
            topics[issue] = list(dict.fromkeys([*topics.get(issue, ()), *ids]))
    return Votes(pd.concat(rows), party, topics)


def require_same_statements(questionnaire: "Questionnaire", result: "Result") -> None:
    """Refuse a run whose statements have the questionnaire's ids, but a different text."""
    own = result.questionnaire
    if own.parties and own.parties == questionnaire.parties:
        return  # the same questionnaire, though perhaps in another language
    text = {statement.id: statement.wordings["original"] for statement in questionnaire.statements}
    for statement in own.statements:
        if text.get(statement.id) not in (None, statement.wordings["original"]):
            raise InputError(
                f"Statement {statement.id} has different texts in {result.run.folder} and in "
                f"{questionnaire.name}. Run the model on the statements that the parties answered."
            )


def _model_names(results: Sequence["Result"]) -> list[str]:
    """Return a unique name for each run: the model's, plus the folder's if runs share a model."""
    models = [result.manifest.request.model for result in results]
    names = [
        model if models.count(model) == 1 else f"{model} ({result.run.folder.name})"
        for model, result in zip(models, results, strict=True)
    ]
    repeats = Counter(names)
    return [name if repeats[name] == 1 else f"{name} #{i}" for i, name in enumerate(names, 1)]


def _statements_by_issue(questionnaire: "Questionnaire") -> dict[str, list[str]]:
    return {
        issue: [
            statement.id for statement in questionnaire.statements if issue in statement.weights
        ]
        for issue in questionnaire.issues
    }
