import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import TopPLogitsWarper

from probvaa import InputError
from probvaa.sampling.backend import Decoding
from probvaa.sampling.huggingface.sampler import draw_tokens

pytestmark = pytest.mark.model

TOP_P = st.floats(0.05, 0.95) | st.just(1)


@given(st.integers(0, 999), st.integers(2, 1500), TOP_P, st.floats(0.5, 2))
def test_narrow_and_wide_nuclei_are_those_of_a_full_sort(seed, vocabulary, top_p, temperature):
    logits = torch.randn(4, vocabulary, generator=torch.Generator().manual_seed(seed))
    logits *= torch.tensor([[0.3], [8], [1], [3]])
    # An even grid meets each token in proportion to its probability.
    grids = [(np.arange(size) + 0.5) / size for size in (9000, 1000, 8000, 7000)]
    drawn = draw_tokens(logits, grids, Decoding(top_p=top_p, temperature=temperature))
    expected = TopPLogitsWarper(top_p)(None, logits.double() / temperature).softmax(-1).numpy()
    for tokens, row in zip(drawn, expected, strict=True):
        assert row[tokens].all()
        assert abs(np.bincount(tokens, minlength=vocabulary) - row * len(tokens)).max() < 1.01


def test_without_a_nucleus_only_a_draw_from_the_tail_sorts_the_tail(monkeypatch):
    logits = torch.randn(20, 5000, generator=torch.Generator().manual_seed(0))
    logits[:, 7] = 12
    sorts, topk = [], torch.Tensor.topk
    monkeypatch.setattr(torch.Tensor, "topk", lambda x, k: sorts.append((len(x), k)) or topk(x, k))
    uniforms = [np.array([0.5, 0.9])] * 19 + [np.array([0.5, 1 - 1e-12])]
    drawn = draw_tokens(logits, uniforms, Decoding(top_p=1))
    assert drawn == [[7, 7]] * 19 + [[7, logits[-1].argmin()]]
    assert sorts == [(20, 32), (1, 512), (1, 5000)]


def test_an_impossible_token_is_never_drawn():
    logits = torch.randn(50, 100, generator=torch.Generator().manual_seed(0))
    logits[:, 40:] = -torch.inf
    drawn = draw_tokens(logits, [np.array([np.nextafter(1, 0)])] * 50, Decoding(top_p=1))
    assert np.max(drawn) < 40


def test_a_diverged_model_gives_an_error_and_no_answer():
    with pytest.raises(InputError, match="not a number"):
        draw_tokens(torch.tensor([[0.0, float("nan")]]), [np.zeros(1)], Decoding())
