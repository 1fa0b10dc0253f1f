"""With real, tiny, random networks."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from probvaa import InputError, text
from probvaa.text.encoder import unit_rows
from probvaa.text.section import read_written

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def folder(make_tokenizer, tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    BertModel(BertConfig(vocab_size=100, num_attention_heads=2, **sizes)).save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    return folder


def test_embeddings_equal_the_librarys_and_then_need_no_torch(folder, manifestos, manifesto_file):
    encoder = text.Encoder(folder, progress=False)
    assert_allclose(
        encoder.encode(manifestos.texts), encoder.load().encode(manifestos.texts), atol=1e-5
    )
    script = f"""if True:
        import sys
        from probvaa import text
        corpus = text.read_corpus({str(manifesto_file)!r})
        text.distances(corpus, encoder={str(folder)!r}), text.wordfish(corpus), text.write
        assert "torch" not in sys.modules
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_fine_tuning_draws_a_domains_sentences_together(folder, manifestos, tmp_path, monkeypatch):
    monkeypatch.setattr("probvaa.text.finetuning._LEARNING_RATE", 1e-2)
    start, topics = text.Encoder(folder, progress=False), manifestos.with_issues().table["topic"]
    tuned = text.finetune(manifestos, tmp_path / "tuned", by="domain", encoder=start, sentences=960)
    same = np.equal.outer(topics.to_numpy(), topics.to_numpy())

    def separation(encoder):
        vectors = encoder.encode(manifestos.texts)
        vectors = unit_rows(vectors - vectors.mean(axis=0))
        cosines = vectors @ vectors.T
        return cosines[same].mean() - cosines[~same].mean()

    assert separation(tuned) > 1.5 * separation(start)
    with pytest.raises(InputError, match="exists"):
        text.finetune(manifestos, tmp_path / "tuned", encoder=start)


def test_a_folder_without_a_model_is_no_encoder(tmp_path):
    with pytest.raises(InputError, match="holds no encoder"):
        text.Encoder(tmp_path).encode(["A sentence."])


def test_a_real_back_end_writes_beside_its_questionnaire_run(
    cli, save_model, folder, manifesto_file, tmp_path
):
    import probvaa
    from probvaa.text.section import WritingSection

    model, run = save_model(tmp_path / "model"), tmp_path / "run"
    small = {"limit": 1, "template_limit": 1, "samples": 10, "max_new_tokens": 2}
    result = probvaa.run(model, run, preflight=False, progress=False, **small)
    options = ("--reference", manifesto_file, "--encoder", folder, "--max-new-tokens", 3)
    output = cli("write", model, "--out", run, *options, "--chart", tmp_path / "chart.svg")
    written = read_written(run)
    assert written.texts + written.refusals == 240
    assert "the position means little" in output
    summary = WritingSection().in_report(result).blocks[0]
    assert f"wrote {written.texts} short policy texts, and declined {written.refusals}." in summary
    assert f"they stand at {written.position.estimate:+z.2f} (" in summary
