"""Fine-tune a sentence encoder, so that one party's or one domain's sentences lie together."""

import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError, explain
from probvaa._util.extras import prepare_extra
from probvaa._util.progress import progress_bar
from probvaa.text.corpus import Documents, as_corpus
from probvaa.text.encoder import (
    MULTILINGUAL,
    Encoder,
    EncoderChoice,
    as_encoder,
    is_tfidf,
    token_counts,
)

_BATCH, _BATCHES_SORTED_TOGETHER = 32, 64
_MARGIN, _LEARNING_RATE, _WARM_UP = 1.0, 2e-5, 0.1


def finetune(
    documents: Documents,
    out: str | Path,
    *,
    by: Literal["party", "domain"] = "party",
    encoder: EncoderChoice = MULTILINGUAL,
    sentences: int | None = None,
    seed: int = 0,
) -> Encoder:
    """Fine-tune an encoder, save it in the new folder `out`, and return it.

    The triplet loss draws the sentences of one party, or of one domain, closer together. It uses
    every triplet within a batch. `sentences` is how many to train on, by default each once.
    Do not train on the elections that you will measure.
    """
    folder, corpus = Path(out).expanduser(), as_corpus(documents)
    if by not in ("party", "domain") or is_tfidf(encoder) or (sentences or _BATCH) < _BATCH:
        raise InputError(
            "Fine-tuning needs an encoder other than tfidf, a grouping by party or by domain, "
            f"and at least {_BATCH} sentences."
        )
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists. Choose a new folder.")
    table = (corpus.with_topics() if by == "domain" else corpus).sentences().table
    table = table.assign(group=table["actor" if by == "party" else "topic"]).query("group != ''")
    if table["group"].nunique() < 2 or table["group"].is_unique:
        raise InputError(f"Fine-tuning needs several sentences from more than one {by}. Add some.")
    start = as_encoder(encoder)
    prepare_extra("text", "Fine-tuning")
    from safetensors import SafetensorError

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Save to a temporary folder, so that an interrupted run leaves no half-written encoder.
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as draft:
            model = start.load()
            table = table.assign(size=token_counts(model, table["text"]))
            _train(model, _batches(table, sentences or len(table), seed), seed, start.progress)
            model.save(f"{draft}/encoder", create_model_card=False)
            if folder.exists():
                folder.rmdir()
            Path(draft, "encoder").rename(folder)
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"Cannot write {folder} ({explain(error)}). Choose another folder."
        ) from error
    return Encoder(folder, device=start.device, progress=start.progress)


def _batches(table: pd.DataFrame, shown: int, seed: int) -> list[pd.DataFrame]:
    """Return shuffled batches, each with sentences of similar length to need little padding."""
    random = np.random.default_rng(seed)
    epochs = [random.permutation(len(table)) for _ in range(-(-shown // len(table)))]
    table = table.assign(group=pd.factorize(table["group"])[0])
    drawn = table.iloc[np.concatenate(epochs)[:shown]]
    drawn = drawn.assign(pool=np.arange(shown) // (_BATCH * _BATCHES_SORTED_TOGETHER))
    drawn = drawn.sort_values(["pool", "size"], kind="stable")
    return [drawn.iloc[at : at + _BATCH] for at in random.permutation(range(0, shown, _BATCH))]


def _train(model: Any, batches: list[pd.DataFrame], seed: int, progress: bool) -> None:
    import torch
    from sentence_transformers.sentence_transformer.losses import BatchAllTripletLoss
    from sentence_transformers.util import batch_to_device
    from transformers import get_linear_schedule_with_warmup

    from probvaa.sampling.huggingface.loading import choose_dtype

    # Freeze the token embeddings. They are most of the weights, and hold the other languages.
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    loss = BatchAllTripletLoss(model, margin=_MARGIN)
    trained = [weights for weights in model.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(trained, lr=_LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(
        optimiser, int(_WARM_UP * len(batches)), len(batches)
    )
    in_16_bits = choose_dtype("auto", torch.bfloat16, model.device) == torch.bfloat16
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model.train()
        for batch in progress_bar("Training", batches, shown=progress, unit="batch"):
            tokens = batch_to_device(model.preprocess(list(batch["text"])), model.device)
            # Only the model's products are in 16 bits. Its weights and the loss stay exact.
            with torch.autocast(model.device.type, torch.bfloat16, enabled=in_16_bits):
                vectors = model(tokens)["sentence_embedding"]
            groups = torch.tensor(batch["group"].to_numpy(), device=model.device)
            loss.compute_loss_from_embeddings([vectors.float()], groups).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    model.eval()
