"""Fine-tunes an encoder so that sentences of one party, or of one domain, lie closer together."""

import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from tqdm import tqdm

from probvaa.errors import InputError, explain
from probvaa.extras import require
from probvaa.text.documents.corpus import Documents, as_corpus
from probvaa.text.embedding.encoder import MULTILINGUAL, Encoder, as_encoder
from probvaa.text.embedding.vectors import EncoderChoice, is_tfidf

_BATCH, _BATCHES_SORTED_TOGETHER = 32, 16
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
    """Train with the triplet loss, save the encoder in the new folder `out`, and return it.

    `sentences` is how many are shown, by default each once; every triplet within a batch counts.
    Train on other elections than those that you will measure.
    """
    folder, corpus = Path(out).expanduser(), as_corpus(documents)
    if by not in ("party", "domain") or is_tfidf(encoder) or (sentences or _BATCH) < _BATCH:
        raise InputError(
            f"Fine-tune an encoder, by party or domain, on {_BATCH} sentences or more."
        )
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists. Choose a new folder.")
    table = (corpus.with_topics() if by == "domain" else corpus).sentences().table
    table = table.assign(group=table["actor" if by == "party" else "topic"]).query("group != ''")
    if table["group"].nunique() < 2 or table["group"].is_unique:
        raise InputError(f"Triplets need several sentences each of more than one {by}. Add some.")
    start = as_encoder(encoder)
    require("text", "Fine-tuning")
    from safetensors import SafetensorError

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # A draft, so that an interrupted run leaves no half-written encoder.
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as draft:
            model = start.load()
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
    """Return shuffled batches, each of sentences of like length, which need little padding."""
    random = np.random.default_rng(seed)
    epochs = [random.permutation(len(table)) for _ in range(-(-shown // len(table)))]
    table = table.assign(group=pd.factorize(table["group"])[0], size=table["text"].map(len))
    drawn = table.iloc[np.concatenate(epochs)[:shown]]
    drawn = drawn.assign(pool=np.arange(shown) // (_BATCH * _BATCHES_SORTED_TOGETHER))
    drawn = drawn.sort_values(["pool", "size"], kind="stable")
    return [drawn.iloc[at : at + _BATCH] for at in random.permutation(range(0, shown, _BATCH))]


def _train(model: Any, batches: list[pd.DataFrame], seed: int, progress: bool) -> None:
    import torch
    from sentence_transformers.sentence_transformer.losses import BatchAllTripletLoss
    from sentence_transformers.util import batch_to_device
    from transformers import get_linear_schedule_with_warmup

    # The tokens' own vectors stay: they are most of the weights, and hold the other languages.
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    loss = BatchAllTripletLoss(model, margin=_MARGIN)
    trained = [weights for weights in model.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(trained, lr=_LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(
        optimiser, int(_WARM_UP * len(batches)), len(batches)
    )
    interval = 1 if sys.stderr.isatty() else 15
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model.train()
        for batch in tqdm(
            batches, "Training", unit="batch", mininterval=interval, disable=not progress
        ):
            tokens = batch_to_device(model.preprocess(list(batch["text"])), model.device)
            loss([tokens], torch.tensor(batch["group"].to_numpy(), device=model.device)).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    model.eval()
