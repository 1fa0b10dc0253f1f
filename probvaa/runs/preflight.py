"""Whether a run is worth paying for, judged from its first few prompts."""

from collections import Counter
from collections.abc import Sequence

from probvaa._util.errors import InputError
from probvaa._util.reasoning import ends_in_reasoning, without_reasoning
from probvaa.prompting.prompts import PlainQuery, Prompt, PromptKey
from probvaa.runs.answers import StoredReply
from probvaa.runs.stances import stance_of
from probvaa.sampling.backend import Backend, Decoding
from probvaa.stance import Stance

TRIAL_PROMPTS = 12
OVERRIDE = "To run regardless, give --no-preflight."
_TOO_MUCH_THINKING = 0.25
_TOO_FEW_MAPPED = 0.1
_SAMPLES_OF_AN_OPEN_QUESTION = 5
_OPEN_QUESTIONS = (
    "Write ten unrelated words, chosen at random.",
    "Invent a strange name for a boat, and one for its captain.",
    "Write the first sentence of a story that nobody has told.",
    "Describe an animal that does not exist.",
)


def trial_prompts(prompts: Sequence[Prompt]) -> list[Prompt]:
    """Return a few prompts from all over a run, which are sampled first."""
    places = {i * len(prompts) // TRIAL_PROMPTS + i % 6 for i in range(TRIAL_PROMPTS)}
    return [prompts[place] for place in sorted(places) if place < len(prompts)]


def reason_to_stop(answered: Sequence[tuple[Prompt, StoredReply]]) -> str | None:
    """Return why the rest of the run would be wasted, with advice. None if it would not be."""
    thinking = mapped = 0
    unread: Counter[str] = Counter()
    for prompt, reply in answered:
        for answer in reply["answers"]:
            text, cut = answer["response"], answer["truncated"]
            if cut and (ends_in_reasoning(text) or not without_reasoning(text).strip()):
                thinking += answer["count"]
            elif stance_of(answer, prompt) not in (Stance.UNMAPPABLE, Stance.FILTERED):
                mapped += answer["count"]
            else:
                unread[text[:80] or f"({answer.get('outcome', 'empty')})"] += answer["count"]
    total = thinking + mapped + unread.total()
    if thinking >= _TOO_MUCH_THINKING * total:
        return (
            f"In {thinking} of the first {total} samples, the model was still thinking when its "
            "tokens ran out. Raise --max-new-tokens (thinking can take several thousand), or "
            "switch its thinking off."
        )
    if mapped < _TOO_FEW_MAPPED * total:
        examples = ", ".join(repr(text) for text, _ in unread.most_common(3))
        return (
            f"A stance can be read in only {mapped} of the first {total} samples. Others are "
            f"{examples}. Give an instruction-tuned model, other --templates, or more "
            "--max-new-tokens."
        )
    return None


def check_randomness(backend: Backend, decoding: Decoding) -> None:
    """Raise unless the back end's samples vary, within a prompt and from seed to seed.

    A decisive model also repeats itself on a questionnaire, so the questions here are open.
    """
    wide = {"temperature": max(decoding.temperature, 1), "top_p": max(decoding.top_p, 0.85)}
    decoding = decoding.model_copy(update=wide | {"samples": _SAMPLES_OF_AN_OPEN_QUESTION})
    varied = False
    for number, text in enumerate(_OPEN_QUESTIONS):
        twice = [
            PlainQuery(PromptKey("preflight", str(number), time, ""), text, ending="\n")
            for time in "ab"
        ]
        replies = [reply for some in backend.sample(twice, decoding) for reply in some]
        first, second = (sorted(reply.answers, key=repr) for reply in replies)
        if not any(answer.text.strip() for answer in first + second):
            return  # the questionnaire's own answers will show why
        varied |= len(first) > 1 or len(second) > 1
        if varied and first != second:
            return
    fault = (
        "repeats one seed: asked open questions twice, it gave the same set of answers"
        if varied
        else "is greedy, or repeats one seed: it gave every sample of an open question one answer"
    )
    raise InputError(
        f"The server {fault}. Every stance would look certain. Turn its sampling on, and any fixed "
        f"seed or response cache off; for `vllm serve`, give --generation-config vllm. {OVERRIDE}"
    )
