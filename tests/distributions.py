"""The distribution that a sampler should have, and whether it does."""

import numpy as np
from scipy import stats


def enumerate_answers(model, prompt, decoding, stop, answer=()):
    """Return every answer's probability, from uncached passes and transformers' own top-p."""
    import torch
    import transformers

    if len(answer) == decoding.max_new_tokens:
        return {(answer, True): 1.0}
    if model.config.is_encoder_decoder:
        output = model(torch.tensor([prompt]), decoder_input_ids=torch.tensor([[0, *answer]]))
    else:
        output = model(torch.tensor([[*prompt, *answer]]), use_cache=False)
    cut = transformers.TopPLogitsWarper(decoding.top_p)
    probabilities = cut(None, output.logits[:, -1] / decoding.temperature)[0].softmax(-1).tolist()
    found = {}
    for token, p in enumerate(probabilities):
        if p and token == stop:
            found[answer, False] = p
        elif p:
            below = enumerate_answers(model, prompt, decoding, stop, (*answer, token))
            found |= {leaf: p * q for leaf, q in below.items()}
    return found


def fit(counts, probabilities):
    """Return the chi-squared p-value, with the rare answers in one cell."""
    assert counts.keys() <= probabilities.keys()
    observed = np.array([counts.get(leaf, 0) for leaf in probabilities])
    expected = np.array([*probabilities.values()])
    expected *= observed.sum() / expected.sum()
    cells = np.where(expected < 5, 0, np.arange(len(expected)) + 1)
    observed, expected = np.bincount(cells, observed), np.bincount(cells, expected)
    assert (expected > 0).sum() >= 4, "too peaked a model would make this test empty"
    return stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue
