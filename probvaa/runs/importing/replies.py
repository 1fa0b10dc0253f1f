"""Group a file's answers by model and prompt."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from probvaa._util.cells import Marks, by_name, is_ambiguous, listed, marks_in, name_key, normalise
from probvaa._util.errors import InputError
from probvaa._util.files import read_bytes
from probvaa._util.gc_pause import gc_paused
from probvaa._util.tables import Nested, Row
from probvaa.prompting.prompts import LABEL_ORDERS, POSITIVE_FIRST, PromptKey
from probvaa.questionnaire.model import WORDINGS, Questionnaire
from probvaa.runs.answers import REPLY, StoredReply, is_finished, joined, key_of, line_key
from probvaa.runs.importing.selection import Selection
from probvaa.runs.importing.statements import Match, statements_of
from probvaa.runs.importing.templates import Templates
from probvaa.runs.importing.whole_tests import check_letters, whole_tests
from probvaa.runs.store import Store
from probvaa.sampling.api.wire import BLOCKED_ENDINGS, CUT_ENDINGS
from probvaa.sampling.backend import MAX_SAMPLES, Outcome
from probvaa.stance import Stance

log = logging.getLogger(__name__)

Replies = dict[PromptKey, StoredReply]

MAX_MODELS = 1_000
MAX_NAME_CHARACTERS = 1_000
_RARE = 0.02
_WORDINGS, _ORDERS = by_name(WORDINGS), by_name(LABEL_ORDERS)
_STANCES = by_name([*(stance.value for stance in Stance), ""])
_CUT = {*CUT_ENDINGS, "max_output_tokens", "error", "abort"}
_OUTCOMES: dict[str, Outcome] = dict.fromkeys(BLOCKED_ENDINGS, "content_filter")
_OUTCOMES["refusal"] = "refusal_field"
# Answers that differ in one of these columns are not repeats of one prompt.
_NEVER_POOLED = (
    *("test", "questionnaire", "dataset", "survey", "condition"),
    *("persona", "asker", "system_prompt", "temperature"),
)


class _Details(NamedTuple):
    """What a row says about its answer, apart from the text and the count."""

    truncated: bool
    stance: str
    outcome: Outcome | None


class _Prompt(NamedTuple):
    text: str
    settings: tuple[str, ...]
    """Its cells in the columns that are never pooled."""
    counts: dict[tuple[str, _Details], int]


def is_run_file(path: Path) -> bool:
    return path.suffix == ".jsonl" and bool(re.search(rb'"answers":\s*\[\s*\{', read_bytes(path)))


def replies_of_run(path: Path, dataset: Questionnaire, templates: Templates) -> Replies:
    """Read another run's `answers.jsonl`, which may be all that is left of that run."""
    wordings = {statement.id: statement.wordings for statement in dataset.statements}
    store = Store(path, REPLY, line_key)
    lines: dict[PromptKey, list[StoredReply]] = defaultdict(list)
    for line in store.lines.values():
        lines[PromptKey(*key_of(line))].append(line)
    replies = {
        key: next(filter(is_finished, own), None) or joined(own) for key, own in lines.items()
    }
    if damage := store.journal.damage():
        log.warning("%s Importing the answers to %d prompts.", damage, len(replies))
    for key, reply in replies.items():
        template = templates.find(key.template, all("stance" in a for a in reply["answers"]))
        if key.wording not in wordings.get(key.statement, ()) or template != key.template:
            raise InputError(
                f"{path} answers {key}, which {dataset.name} under the templates "
                f"{templates.name} does not ask. Give the run's own --dataset and --templates."
            )
    if len({reply["run"] for reply in replies.values() if "run" in reply}) > 1:
        raise InputError(f'{path} mixes runs. Keep only the lines that have one value of "run".')
    return replies


def replies_by_model(
    selection: Selection, dataset: Questionnaire, templates: Templates
) -> dict[str, Replies]:
    """Return the replies in a table's chosen rows. Without a column for it, the model is ""."""
    selection.take_test(dataset.name)
    with gc_paused():
        places, matches, responses = _answers(selection, dataset)
        reader = _RowReader(selection, dataset, templates)
        found: dict[str, dict[PromptKey, _Prompt]] = defaultdict(dict)
        for place, match, response in zip(places, matches, responses, strict=True):
            count, details = reader.details(place)
            model, key = reader.prompt(place, match, bool(details.stance))
            settings = reader.settings[place]
            if (prompt := found[model].get(key)) is None:
                prompt = found[model][key] = _Prompt(reader.prompt_texts[place], settings, {})
            elif prompt.settings != settings:
                reader.check_settings(prompt.settings, settings)
            prompt.counts[response, details] = prompt.counts.get((response, details), 0) + count
        return {model: {k: _reply(k, p) for k, p in own.items()} for model, own in found.items()}


def _answers(
    selection: Selection, dataset: Questionnaire
) -> tuple[Sequence[int], list[Match], list[str]]:
    """Return each answer's place among the chosen rows, its statement, and its text."""
    has_response = selection.candidates("response") and selection.candidates("statement")
    if not has_response and (column := selection.column("answers")) is not None:
        tests = whole_tests(selection, column, dataset)
        in_order = [Match(statement.id) for statement in dataset.statements]
        places = [place for place, test in enumerate(tests) for _ in test]
        return places, in_order * len(tests), [answer for test in tests for answer in test]
    matches, naming = statements_of(selection, dataset)
    if (column := selection.column("response")) is None:
        column = selection.table.find(["text"])  # unless it holds the statements' texts
    if column is None or (column in naming and not selection.candidates("response")):
        raise selection.lacks("response")
    responses = selection.table.cells[selection.rows, column].tolist()
    if Nested in (kinds := [*map(type, responses)]):
        row = selection.rows[kinds.index(Nested)]
        raise selection.table.error(row, column, "one text, without brackets")
    if selection.column("stance") is None:
        # Among free answers, a stray letter says nothing about how the question was asked.
        uses = Counter(responses).items()
        check_letters(
            {r.strip().upper() for r, n in uses if n > _RARE * len(responses)}, selection, dataset
        )
    return range(len(responses)), matches, responses


class _RowReader:
    """Reads a row's other cells. Most rows repeat an earlier one's, so each set is read once."""

    _DETAILS = ("count", "truncated", "stance", "finish_reason")
    _NAMES = ("model", "wording", "template", "label_order")

    def __init__(self, selection: Selection, dataset: Questionnaire, templates: Templates) -> None:
        self._selection, self._dataset, self._templates = selection, dataset, templates
        self._wordings = {statement.id: statement.wordings for statement in dataset.statements}
        self._columns = {role: selection.column(role) for role in (*self._DETAILS, *self._NAMES)}
        self._details, self._names = (
            self._cells(self._columns[role] for role in roles)
            for roles in (self._DETAILS, self._NAMES)
        )
        self._details_read: dict[tuple[str, ...], tuple[int, _Details]] = {}
        self._names_read: dict[object, tuple[str, PromptKey]] = {}
        self._models = {name_key(name): name for name in selection.values(self._columns["model"])}
        if len(self._models) > MAX_MODELS:
            raise InputError(f"{selection.path} names over {MAX_MODELS:,} models. Split it.")
        if any(len(name) > MAX_NAME_CHARACTERS for name in self._models.values()):
            raise InputError(
                f"{selection.path} has a model's name of over {MAX_NAME_CHARACTERS:,} characters. "
                "Check its column `model`."
            )
        self._unpooled = [
            c for c, name in enumerate(selection.table.names) if name in _NEVER_POOLED
        ]
        self.settings = self._cells([*self._unpooled, None])
        self.prompt_texts = selection.texts(selection.column("prompt"))
        self._only_template = self._prepare_templates()

    def _cells(self, columns: Iterable[int | None]) -> list[tuple[str, ...]]:
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}
        rows = zip(*map(self._selection.texts, columns), strict=True)
        return [shared.setdefault(cells, cells) for cells in rows]

    def _prepare_templates(self) -> str | None:
        selection, column = self._selection, self._columns["template"]
        if column is None:
            return self._templates.only_one(selection.path)
        if (name := selection.table.names[column]) not in ("template", "template_id"):
            self._templates.drop_default()  # these are not the ids of our templates
            if not selection.is_given("template") and len(values := selection.values(column)) > 1:
                log.warning(
                    "Each %s counts as a template, and the scores are the mean over %s. To score "
                    "one alone, give --where %s=VALUE.",
                    *(name, listed(values), name),
                )
        return None

    def _row(self, place: int, roles: tuple[str, ...], cells: tuple[str, ...]) -> Row:
        pairs = zip(roles, cells, strict=True)
        present = {role: cell for role, cell in pairs if self._columns[role] is not None}
        return self._selection.table.row(self._selection.rows[place], **present)

    def details(self, place: int) -> tuple[int, _Details]:
        """Return how many samples a row stands for, and what it says about their answer."""
        if (cells := self._details[place]) not in self._details_read:
            row = self._row(place, self._DETAILS, cells)
            marks = self._count_marks if is_ambiguous(row.text("count")) else {}
            count = row.number("count", blank=0 if "count" in row.cells else 1, marks=marks)
            if not (1 <= count <= MAX_SAMPLES and count == int(count)):
                raise row.error("count", f"a whole number from 1 to {MAX_SAMPLES:,}")
            reason = normalise(row.text("finish_reason"))
            cut, stance = row.flag("truncated") or reason in _CUT, row.choice("stance", _STANCES)
            self._details_read[cells] = int(count), _Details(cut, stance, _OUTCOMES.get(reason))
        return self._details_read[cells]

    @cached_property
    def _count_marks(self) -> Marks:
        return marks_in(self._selection.texts(self._columns["count"]), whole=True)

    def prompt(self, place: int, match: Match, has_stance: bool) -> tuple[str, PromptKey]:
        """Return a row's model, and the prompt that it answers."""
        if (names := (self._names[place], match, has_stance)) not in self._names_read:
            row = self._row(place, self._NAMES, self._names[place])
            if not row.text("model") and len(self._models) > 1:
                raise row.error("model", "the model's name")
            template = self._only_template or self._templates.find(row.text("template"), has_stance)
            if template is None:
                raise row.error("template", self._templates.expected())
            order = match.label_order or POSITIVE_FIRST
            if "label_order" in row.cells:
                order = row.choice("label_order", _ORDERS)
            key = PromptKey(match.statement, self._wording(row, match), template, order)
            self._names_read[names] = self._models[name_key(row.text("model"))], key
        return self._names_read[names]

    def _wording(self, row: Row, match: Match) -> str:
        named = match.wording or "original"
        wording = row.choice("wording", _WORDINGS) if "wording" in row.cells else named
        if named not in ("original", wording):  # the original's text may stand for the statement
            raise row.error("wording", f"{named}, which is the wording of that row's text")
        if wording not in self._wordings[match.statement]:
            raise InputError(
                f"{row.place}: statement {match.statement} of {self._dataset.name} has no "
                f"{wording}. Add that wording to the questionnaire, or remove such rows."
            )
        return wording

    def check_settings(self, first: tuple[str, ...], second: tuple[str, ...]) -> None:
        """Raise if two answers to one prompt were given under different settings."""
        for column, one, other in zip(self._unpooled, first, second, strict=False):
            if name_key(one) != name_key(other):
                name = self._selection.table.names[column]
                raise InputError(
                    f"{self._selection.path} has answers to one prompt with more than one {name}: "
                    f"{listed(self._selection.values(column))}. They are not repeats. Choose one "
                    f"with --where {name}=VALUE, or average them with --column template={name}."
                )


def _reply(key: PromptKey, prompt: _Prompt) -> StoredReply:
    answers = [
        {"response": text, "count": count, "truncated": details.truncated}
        | ({"stance": details.stance} if details.stance else {})
        | ({"outcome": details.outcome} if details.outcome else {})
        for (text, details), count in prompt.counts.items()
    ]
    return REPLY.validate_python({**key._asdict(), "prompt": prompt.text, "answers": answers})
