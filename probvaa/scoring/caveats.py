"""What a reader of a run's scores must be told about how its answers came about."""

from collections import Counter

from probvaa.runs.store import Run
from probvaa.sampling.public import public_served_name

_OUTCOMES = {
    "content_filter": "A content filter blocked {:,} samples",
    "null_content": "The server returned no text for {:,} samples",
}


def served_models(run: Run) -> dict[str, int]:
    """Return the names that a server gave for itself, each with its number of prompts."""
    served = (reply["served_by"] for reply in run.replies if "served_by" in reply)
    stored = Counter(name for items in served for name in {item["model"]: 0 for item in items})
    shown: Counter[str] = Counter()
    for name, prompts in stored.items():  # up to format 3, a stored name may hold a credential
        shown[public_served_name(name)] += prompts
    return shown


def caveats(run: Run) -> list[str]:
    """Return a sentence for each departure from what was asked."""
    found = []
    if len(models := served_models(run)) > 1:
        names = ", ".join(f"{name} ({prompts:,} prompts)" for name, prompts in models.items())
        found.append(f"The served model changed during the run, so the scores mix {names}.")
    asked = dict(run.manifest.request.decoding or {})
    for name, value in run.manifest.decoding_in_effect().items():
        if value != asked[name]:
            found.append(f"In effect {name} was {value}, not the {asked[name]} asked for.")
    outcomes: Counter[str] = Counter()
    for answer in (a for reply in run.replies for a in reply["answers"] if "outcome" in a):
        outcomes[answer["outcome"]] += answer["count"]
    for outcome, text in _OUTCOMES.items():
        if outcomes[outcome]:
            found.append(f"{text.format(outcomes[outcome])}; they count as unmappable.")
    if run.judgement and (unseen := sum(run.judgement.unseen.values())):
        found.append(
            f"The judge has not seen {unseen:,} of the samples that today's rules leave open; they "
            "count as unmappable. Judge the run again to complete it."
        )
    return found
