"""Makes a run of answers that were sampled elsewhere."""

from collections import Counter
from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import sha256
from probvaa.prompting.conditions import Conditions
from probvaa.prompting.prompts import PromptKey
from probvaa.prompting.templates import MAX_TEMPLATES, Template, TemplateSet
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.answers import prompt_keys
from probvaa.runs.manifest import ForeignTemplate, Manifest, Request, Source, library_versions
from probvaa.runs.outside import read_replies
from probvaa.runs.records import StoredReply, samples_in
from probvaa.runs.store import RunFolder
from probvaa.sampling.backend import MIN_SAMPLES


def import_run(
    folder: RunFolder,
    path: Path,
    dataset: Questionnaire,
    template_set: TemplateSet,
    model: str,
    conditions: Conditions,
) -> None:
    """Store a table of answers in the locked folder. It must be whole for what it covers."""
    replies = read_replies(path, dataset, template_set)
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
