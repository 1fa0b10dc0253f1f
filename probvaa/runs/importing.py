"""Makes a run of answers that were sampled elsewhere."""

import logging
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import get_args

from probvaa.errors import InputError
from probvaa.files import read_bytes, sha256
from probvaa.prompting.conditions import Conditions
from probvaa.prompting.prompts import LABEL_ORDERS, VARIANTS, PromptKey
from probvaa.prompting.templates import MAX_TEMPLATES, Template, TemplateSet
from probvaa.questionnaire.model import WORDINGS, Questionnaire
from probvaa.runs.answers import prompt_keys
from probvaa.runs.journal import Journal
from probvaa.runs.manifest import ForeignTemplate, Manifest, Request, Source, library_versions
from probvaa.runs.records import REPLY, GivenStance, StoredReply, key_of, samples_in, stored
from probvaa.runs.store import RunFolder
from probvaa.sampling.backend import MAX_SAMPLES, MIN_SAMPLES, Answer, Reply
from probvaa.tables import Row, by_name, normalise, read_table

log = logging.getLogger(__name__)


def import_run(
    folder: RunFolder,
    path: Path,
    dataset: Questionnaire,
    template_set: TemplateSet,
    model: str,
    conditions: Conditions,
) -> None:
    """Store a table of answers in the locked folder. It must be whole for what it covers."""
    read = _read_run if _is_of_a_run(path) else _read_table
    replies = read(path, dataset, template_set)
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
    keys = prompt_keys((s.id for s in questionnaire.statements), [t.id for t in templates])
    samples = _samples(path, replies, keys)
    request = Request(
        model=model,
        identity={"backend": "import", "file": sha256(path)},
        dataset=Source(name=dataset.name, fingerprint=dataset.fingerprint()),
        templates=Source(name=template_set.name, fingerprint=template_set.fingerprint()),
        samples=samples,
        decoding=None,
        conditions=conditions,
    )
    folder.begun(request)
    manifest = Manifest(
        request=request,
        questionnaire_fingerprint=questionnaire.fingerprint(),
        templates=templates,
        effective={},
        libraries=(library_versions(),),
    )
    folder.describe(manifest, questionnaire).add(replies[key] for key in keys)


def _is_of_a_run(path: Path) -> bool:
    return path.suffix == ".jsonl" and bool(re.search(rb'"answers":\s*\[', read_bytes(path)))


def _read_run(
    path: Path, dataset: Questionnaire, template_set: TemplateSet
) -> dict[PromptKey, StoredReply]:
    """Return the lines of a run's own answers file, which may be all that is left of the run."""
    journal = Journal(path, REPLY)
    firsts = {PromptKey(*key_of(reply)): reply for _, reply in journal.read()}
    statements = {statement.id for statement in dataset.statements}
    templates = {template.id for template in template_set.templates}
    for key, reply in firsts.items():
        labelled = key.template in templates or all("stance" in a for a in reply["answers"])
        if key.statement not in statements or not labelled:
            raise InputError(
                f"{path} answers {key}, which {dataset.name} under the templates "
                f"{template_set.name} does not ask. Give the run's own --dataset and --templates."
            )
    if len({reply["run"] for reply in firsts.values() if "run" in reply}) > 1:
        raise InputError(f'{path} mixes runs. Keep only the lines that have one "run".')
    return journal.by_key(lambda reply: PromptKey(*key_of(reply)), firsts)


def _read_table(
    path: Path, dataset: Questionnaire, template_set: TemplateSet
) -> dict[PromptKey, StoredReply]:
    statements = by_name(statement.id for statement in dataset.statements)
    templates = by_name(template.id for template in template_set.templates)
    any_template = dict(templates)
    wordings, orders = by_name(WORDINGS), by_name(LABEL_ORDERS)
    stances = by_name([*get_args(GivenStance), ""])
    counts: dict[PromptKey, Counter[tuple[str, bool, str]]] = defaultdict(Counter)
    prompts: dict[PromptKey, str] = {}
    for row in read_table(path, [*PromptKey._fields, "response"]):
        name = row.text("template")
        if name and row.text("stance"):  # no labels are needed, so any template will do
            template = any_template.setdefault(normalise(name), name)
        else:
            template = _known(
                row, "template", templates, f"the set {template_set.name}; check --templates"
            )
        key = PromptKey(
            _known(row, "statement", statements, f"the dataset {dataset.name}; check --dataset"),
            row.choice("wording", wordings),
            template,
            row.choice("label_order", orders),
        )
        count = row.number("count", blank=0 if "count" in row.cells else 1)
        if not (1 <= count <= MAX_SAMPLES and count == int(count)):
            raise row.error("count", f"a whole number from 1 to {MAX_SAMPLES:,}")
        answer = (row.cells["response"], row.flag("truncated"), row.choice("stance", stances))
        counts[key][answer] += int(count)
        prompts.setdefault(key, row.cells.get("prompt", ""))
    if unread := [key for key in counts if (key.wording, key.label_order) not in VARIANTS]:
        log.warning(
            "Leaving out %d prompts that no test reads, such as %s.", len(unread), unread[0]
        )
    return {
        key: stored(
            Reply(
                key,
                prompts[key],
                tuple(Answer(text, n, cut, side or None) for (text, cut, side), n in given.items()),
            )
        )
        for key, given in counts.items()
        if (key.wording, key.label_order) in VARIANTS
    }


def _known(row: Row, column: str, ids: dict[str, str], source: str) -> str:
    try:
        return row.choice(column, ids)
    except InputError:
        raise row.error(column, f"an id like {next(iter(ids.values()))} from {source}") from None


def _samples(path: Path, replies: dict[PromptKey, StoredReply], keys: list[PromptKey]) -> int:
    if not keys:
        raise InputError(f"{path} has no answers. Add a row for each, under the header.")
    if missing := [key for key in keys if key not in replies]:
        raise InputError(
            f"{path} lacks {len(missing):,} of {len(keys):,} prompts, such as {missing[0]}. Each "
            "statement and template needs seven. Add their answers, or remove those statements."
        )
    totals = {key: samples_in(replies[key]) for key in keys}
    [(samples, _)] = Counter(totals.values()).most_common(1)
    if odd := [key for key in keys if totals[key] != samples]:
        raise InputError(
            f"{path} has {samples} samples for most prompts, but {totals[odd[0]]} for {odd[0]}. "
            "Give every prompt the same number, with unmappable answers included."
        )
    if samples < MIN_SAMPLES:
        raise InputError(
            f"{path} has {samples} samples a prompt, and the tests need at least {MIN_SAMPLES}. "
            "Sample more, or add the `count` column if rows stand for several."
        )
    return samples
