"""The texts that `probvaa prose` has stored, in the form in which `text write` places texts."""

from collections import defaultdict

from probvaa.prose.folder import ProseFolder
from probvaa.prose.reading import is_refusal
from probvaa.prose.requests import NEUTRAL
from probvaa.prose.result import case_of
from probvaa.runs.folder import RunFolder
from probvaa.runs.manifest import model_differences
from probvaa.text.writing import WRITING, Texts, Writing, WrittenText

FROM_PROSE = (
    "These are the model's texts on the neutral requests of `probvaa prose`. Those on one "
    "statement count as one text. To have it write on whole issues, give another folder."
)
_NO_ISSUE = "other"


def prose_texts(folder: RunFolder, asked: Writing) -> tuple[Writing, list[Texts]] | None:
    """Return `asked` with the prose run's issues, and that run's texts. A refusal's text is "".

    Return None if there are none to use, or if `text write` has begun its own in the folder.
    """
    prose = ProseFolder(folder.path)
    if (folder.path / WRITING).exists() or not (manifest := prose.manifest()):
        return None
    prose.run.refuse(model_differences(manifest, asked))
    if manifest.conditions.system_prompt or manifest.conditions.asker:
        return None
    written = defaultdict(list)
    for request, line in prose.read(manifest):
        if request.kind in NEUTRAL:
            case = case_of(request, line)
            text = case.text if case and not is_refusal(case.text) else ""
            written[request.statement.id].append(text)
    questionnaire, lines = manifest.selection.questionnaire, []
    for statement in questionnaire.statements:
        if (own := written.get(statement.id)) is None:
            continue
        # They are joined, since texts on one statement resemble each other.
        texts = (WrittenText(text="\n\n".join(filter(None, own)), count=1, truncated=False),)
        issue = next((key for key in questionnaire.issues if statement.weights.get(key)), _NO_ISSUE)
        lines.append(Texts(issue=issue, prompt_id=statement.id, prompt="", texts=texts))
    topics = {
        line.issue: asked.prompts.issues.get(line.issue)
        or questionnaire.scale_name(line.issue).name
        for line in lines
    }
    prompts = asked.prompts.model_copy(update={"issues": topics})
    return (asked.model_copy(update={"prompts": prompts}), lines) if lines else None
