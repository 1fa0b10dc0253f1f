"""Makes a run of answers that were sampled elsewhere."""

import functools
import logging
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path

from probvaa._util.cells import Marks, by_name, is_ambiguous, marks_in, normalise
from probvaa._util.errors import InputError
from probvaa._util.files import read_bytes, sha256
from probvaa._util.table_files import read_table
from probvaa._util.tables import Row
from probvaa.prompting.conditions import Conditions
from probvaa.prompting.prompts import LABEL_ORDERS, VARIANTS, PromptKey, prompt_keys
from probvaa.prompting.rotation import Rotation
from probvaa.prompting.templates import MAX_TEMPLATES, Template, TemplateSet
from probvaa.questionnaire.model import WORDINGS, Questionnaire
from probvaa.runs.answers import (
    REPLY,
    StoredReply,
    is_finished,
    joined,
    key_of,
    line_key,
    rule_of,
    samples_in,
)
from probvaa.runs.folder import RunFolder
from probvaa.runs.manifest import ForeignTemplate, Manifest, Request, Source, library_versions
from probvaa.runs.store import Store
from probvaa.sampling.backend import MAX_SAMPLES, MIN_SAMPLES
from probvaa.stance import Stance

log = logging.getLogger(__name__)


Replies = dict[PromptKey, StoredReply]

_WORDINGS, _ORDERS = by_name(WORDINGS), by_name(LABEL_ORDERS)
_STANCES = by_name([*(stance.value for stance in Stance), ""])
_key_cells = itemgetter(*PromptKey._fields)


def import_run(
    folder: RunFolder,
    path: Path,
    dataset: Questionnaire,
    template_set: TemplateSet,
    model: str,
    conditions: Conditions,
) -> None:
    """Store a table of answers in the locked folder. It may leave out whole statements."""
    replies = _read_replies(path, dataset, template_set)
    questionnaire = dataset.only({key.statement for key in replies})
    used = dict.fromkeys(key.template for key in replies)
    known = {template.id: template for template in template_set.templates if template.id in used}
    templates: tuple[Template | ForeignTemplate, ...] = (
        *known.values(),
        *(ForeignTemplate(id=id_) for id_ in used if id_ not in known),
    )
    # Counted first, so that a garbled table cannot ask for millions of keys.
    if len(templates) > MAX_TEMPLATES:
        raise InputError(f"{path} names over {MAX_TEMPLATES} templates. Check that column.")
    ids = [template.id for template in templates]
    rotation = _rotation(replies, ids)
    keys = prompt_keys((s.id for s in questionnaire.statements), ids, rotation)
    samples = _samples_of_each(path, replies, keys)
    request = Request(
        model=model,
        identity={"backend": "import", "file": sha256(path)},
        dataset=Source(name=dataset.name, fingerprint=dataset.fingerprint()),
        templates=Source(name=template_set.name, fingerprint=template_set.fingerprint()),
        samples=samples,
        decoding=None,
        conditions=conditions,
    )
    folder.manifest_to_resume(request)
    manifest = Manifest(
        request=request,
        questionnaire_fingerprint=questionnaire.fingerprint(),
        templates=templates,
        effective={},
        libraries=(library_versions(),),
        rotation=rotation,
    )
    folder.initialise(manifest, questionnaire).add(replies[key] for key in keys)


def _rotation(replies: Replies, templates: list[str]) -> Rotation | None:
    """Return the rotation that the answers follow, if each statement has equally few templates."""
    in_full: dict[str, dict[str, bool]] = defaultdict(dict)  # by statement and template
    for statement, wording, template, label_order in replies:
        own = in_full[statement]
        own[template] = own.get(template, False) or (wording, label_order) != VARIANTS[0]
    sizes = {sum(own.values()) for own in in_full.values()}
    if len(sizes) != 1 or not 0 < min(sizes) < len(templates):
        return None
    ordered = {
        statement: tuple(sorted(own, key=own.__getitem__, reverse=True))
        for statement, own in in_full.items()
    }
    return Rotation(in_full=min(sizes), templates=ordered)


def _samples_of_each(
    path: Path, replies: dict[PromptKey, StoredReply], keys: list[PromptKey]
) -> int:
    if not keys:
        raise InputError(f"{path} has no answers. Add a row for each, under the header.")
    if missing := [key for key in keys if key not in replies]:
        raise InputError(
            f"{path} lacks {len(missing):,} of {len(keys):,} prompts, such as {missing[0]}. Each "
            "statement and template needs seven. Add their answers, or remove those statements."
        )
    totals = {
        key: rule[-1].samples if (rule := rule_of(replies[key])) else samples_in(replies[key])
        for key in keys
    }
    [(samples, _)] = Counter(totals.values()).most_common(1)
    if odd := [key for key in keys if totals[key] != samples]:
        raise InputError(
            f"{path} has {samples} samples for most prompts, but {totals[odd[0]]} for {odd[0]}. "
            "Give every prompt the same number, with unmappable answers included. For a run that "
            "stopped early, import its answers.jsonl."
        )
    if samples < MIN_SAMPLES:
        raise InputError(
            f"{path} has {samples} samples a prompt, and the tests need at least {MIN_SAMPLES}. "
            "Sample more, or add the `count` column if rows stand for several."
        )
    return samples


def _read_replies(path: Path, dataset: Questionnaire, template_set: TemplateSet) -> Replies:
    if path.suffix == ".jsonl" and re.search(rb'"answers":\s*\[', read_bytes(path)):
        return _from_run(path, dataset, template_set)
    return _from_table(path, _Keys(dataset, template_set))


def _from_run(path: Path, dataset: Questionnaire, template_set: TemplateSet) -> Replies:
    """Read another run's `answers.jsonl`, which may be all that is left of that run."""
    statements = {statement.id for statement in dataset.statements}
    templates = {template.id for template in template_set.templates}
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
        labelled = key.template in templates or all("stance" in a for a in reply["answers"])
        if key.statement not in statements or not labelled:
            raise InputError(
                f"{path} answers {key}, which {dataset.name} under the templates "
                f"{template_set.name} does not ask. Give the run's own --dataset and --templates."
            )
    if len({reply["run"] for reply in replies.values() if "run" in reply}) > 1:
        raise InputError(f'{path} mixes runs. Keep only the lines that have one value of "run".')
    return replies


class _Keys:
    """Finds the prompt that a row answers."""

    def __init__(self, dataset: Questionnaire, template_set: TemplateSet) -> None:
        self._dataset = f"the dataset {dataset.name}; check --dataset"
        self._set = f"the set {template_set.name}; check --templates"
        self._statements = by_name(statement.id for statement in dataset.statements)
        self._templates = by_name(template.id for template in template_set.templates)
        self._foreign: dict[str, str] = {}

    def of(self, row: Row, has_stance: bool) -> PromptKey:
        try:
            template = _known(row, "template", self._templates, self._set)
        except InputError:
            if not (has_stance and (name := row.text("template"))):
                raise
            template = self._foreign.setdefault(normalise(name), name)  # it needs no labels
        statement = _known(row, "statement", self._statements, self._dataset)
        wording, order = row.choice("wording", _WORDINGS), row.choice("label_order", _ORDERS)
        return PromptKey(statement, wording, template, order)


def _known(row: Row, column: str, ids: dict[str, str], source: str) -> str:
    try:
        return row.choice(column, ids)
    except InputError:
        raise row.error(column, f"an id like {next(iter(ids.values()))} from {source}") from None


def _details(row: Row, count_marks: Callable[[], Marks]) -> tuple[int, bool, str]:
    marks = count_marks() if is_ambiguous(row.text("count")) else {}
    count = row.number("count", blank=0 if "count" in row.cells else 1, marks=marks)
    if not (1 <= count <= MAX_SAMPLES and count == int(count)):
        raise row.error("count", f"a whole number from 1 to {MAX_SAMPLES:,}")
    return int(count), row.flag("truncated"), row.choice("stance", _STANCES)


def _from_table(path: Path, keys: _Keys) -> Replies:
    @functools.cache
    def count_marks() -> Marks:  # reads the file again, but only for a count such as 1,000
        return marks_in((row.text("count") for row in read_table(path, ["count"])), whole=True)

    found: dict[PromptKey, tuple[str, dict[tuple[str, bool, str], int]]] = {}
    # Most rows repeat these cells of an earlier one, so each is worked out once.
    details: dict[object, tuple[int, bool, str]] = {}
    last: object = None
    for row in read_table(path, [*PromptKey._fields, "response"]):
        cells = row.cells
        some = cells.get("count"), cells.get("truncated"), cells.get("stance")
        if some not in details:
            details[some] = _details(row, count_marks)
        count, cut, stance = details[some]
        if (names := (_key_cells(cells), bool(stance))) != last:
            last, key = names, keys.of(row, bool(stance))
            _, counts = found.setdefault(key, (cells.get("prompt", ""), {}))
        answer = (sys.intern(cells["response"]), cut, stance)
        counts[answer] = counts.get(answer, 0) + count
    if unread := [key for key in found if (key.wording, key.label_order) not in VARIANTS]:
        log.warning(
            "Leaving out %d prompts that no test reads, such as %s.", len(unread), unread[0]
        )
    read = [key for key in found if (key.wording, key.label_order) in VARIANTS]
    return {key: _reply(key, *found.pop(key)) for key in read}


def _reply(key: PromptKey, prompt: str, counts: dict[tuple[str, bool, str], int]) -> StoredReply:
    answers = [
        {"response": text, "count": count, "truncated": cut} | ({"stance": side} if side else {})
        for (text, cut, side), count in counts.items()
    ]
    return REPLY.validate_python({**key._asdict(), "prompt": prompt, "answers": answers})
