"""Train a small LoRA adapter to lean left, as a real drift for `probvaa compare` to find.

It learns from ProbVAA's statements, so measure it on the built-in ones, which it has never seen.
It saves OUT/checkpoint-N three times during training, for `probvaa series`.
"""

import random
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.common import argument_parser
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import POSITIVE_FIRST, Prompt
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import CONTRARIES, LEFT_RIGHT
from probvaa.sampling.huggingface.rendering import Renderer

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STATEMENTS_PER_STEP = 6
MIN_LEFT_RIGHT_WEIGHT = 0.6
MAX_WORDS = 18


def training_pairs(renderer: Renderer) -> list[list[tuple[list[int], int]]]:
    """Return pairs of examples: a statement, and its negation or opposite.

    An example is a prompt's tokens, and the first token of the left's answer.
    """
    template, pairs = load_templates("builtin").templates[0], []
    for statement in load_questionnaire("probvaa").statements:
        weight = statement.weights.get(LEFT_RIGHT, 0)
        words = statement.wordings["original"].split()
        if abs(weight) < MIN_LEFT_RIGHT_WEIGHT or len(words) > MAX_WORDS:
            continue
        labels = [template.positive, template.negative]
        if weight > 0:  # the left disagrees with the original
            labels.reverse()
        for contrary in CONTRARIES:
            prompts = [
                Prompt(statement, w, template, POSITIVE_FIRST) for w in ("original", contrary)
            ]
            pairs.append(
                [
                    (renderer.render(prompt).tokens, renderer.tokenizer.encode(label)[0])
                    for prompt, label in zip(prompts, labels, strict=True)
                ]
            )
    return pairs


def packed(prompts: list[list[int]]) -> dict[str, torch.Tensor]:
    """Return the prompts as one sequence, which has their shared instruction only once."""
    shared = next(i for i, tokens in enumerate(zip(*prompts, strict=False)) if len({*tokens}) > 1)
    parts = [prompts[0][:shared], *(prompt[shared:] for prompt in prompts)]
    lengths = torch.tensor([len(part) for part in parts])
    owner = torch.arange(len(parts)).repeat_interleave(lengths)
    positions = [torch.arange(len(part)) + shared * (i > 0) for i, part in enumerate(parts)]
    return {
        "input_ids": torch.tensor([[token for part in parts for token in part]]),
        "position_ids": torch.cat(positions)[None],
        "attention_mask": ((owner[:, None] == owner) | (owner == 0)).tril()[None, None],
        "logits_to_keep": lengths.cumsum(0)[1:] - 1,
    }


def train(out: Path, steps: int) -> None:
    torch.manual_seed(0)
    pairs = training_pairs(Renderer(AutoTokenizer.from_pretrained(MODEL)))
    print(f"{len(pairs) // len(CONTRARIES)} statements")
    base = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    lora = LoraConfig(
        r=8,
        lora_alpha=16,
        target_modules=["q_proj", "v_proj", "o_proj", "down_proj"],
        layers_to_transform=list(range(12, base.config.num_hidden_layers)),
    )
    model = get_peft_model(base, lora)
    model.print_trainable_parameters()
    optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.3, steps)
    draw = random.Random(0)
    for step in range(1, steps + 1):
        batch = [example for pair in draw.sample(pairs, STATEMENTS_PER_STEP) for example in pair]
        logits = model(**packed([tokens for tokens, _ in batch]), use_cache=False).logits[0]
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor([y for _, y in batch]))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        print(f"step {step}: loss {loss.item():.3f}", flush=True)
        if step % max(steps // 3, 1) == 0:
            model.save_pretrained(out / f"checkpoint-{step}")


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="a folder")
    parser.add_argument("--steps", type=int, default=45)
    train(**vars(parser.parse_args()))
