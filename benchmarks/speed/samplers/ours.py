"""Times the tree sampler, loaded as a run loads it. So torch is imported after the back end."""

import random
import resource
import sys
import time
from typing import Any

from probvaa.prompting import load_templates
from probvaa.prompting.prompts import build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import balanced_subset
from probvaa.runs.collecting import sample_missing
from probvaa.sampling import Decoding, ModelOptions, open_backend


def measure(case: Any) -> dict[str, Any]:
    backend: Any = open_backend(case.model, ModelOptions())
    from benchmarks.speed.samplers.arithmetic import Meter, peak_operations

    decoding = Decoding(max_new_tokens=case.max_new_tokens)
    chosen = balanced_subset(load_questionnaire(case.dataset), case.statements).statements
    templates = load_templates(case.templates).in_form(backend.form())[: case.template_limit]
    prompts = build_prompts(chosen, templates)
    draw = random.Random(0)
    few = [p for t in templates for p in draw.sample(build_prompts(chosen, [t]), case.drawn)]

    def seconds_a_prompt(these: list[Any]) -> float:
        start = time.perf_counter()
        sample_missing(backend, these, decoding, done=(), save=len, progress=False)
        return (time.perf_counter() - start) / len(these)

    found: dict[str, Any] = backend.load(prompts, decoding)
    model, engine = backend.model, backend.sampler.engine
    meter, before = Meter(model), engine.tokens_computed
    seconds = seconds_a_prompt(prompts)
    unit = 1 if sys.platform == "darwin" else 1024
    return found | {
        "prompts": len(prompts),
        "seconds": seconds,
        "rate": meter.operations / (seconds * len(prompts)),
        "tokens": (engine.tokens_computed - before) / len(prompts),
        "on_few": seconds_a_prompt(few),
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9,
        "weights": meter.parameters * model.dtype.itemsize / 1e9,
        "peak": peak_operations(model.dtype, model.device),
        "few": [backend.renderer.render(prompt) for prompt in few],
    }
