import pytest


@pytest.fixture(scope="session")
def tiny_models(make_tokenizer, tmp_path_factory):
    """Returns a folder of a tiny `chat` model, an `nli` model, a `masked` one and an `encoder`."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny")
    tokenizer = make_tokenizer("<s>{% for m in messages %}{{ m.content }}<end>{% endfor %}")
    tokenizer.add_special_tokens({"mask_token": "<mask>"})
    tokenizer.add_tokens(["I agree.", "I disagree."])
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    sizes |= {"vocab_size": len(tokenizer), "num_attention_heads": 2}
    torch.manual_seed(0)

    # Random, but for two directions: it gives one of those answers, and then stops.
    chat = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes))
    with torch.no_grad():
        embeddings, head = chat.model.embed_tokens.weight, chat.lm_head.weight
        embeddings[:-2, 0] = embeddings[-2:, 1] = 1
        head[-2:, 0] = head[tokenizer.eos_token_id, 1] = 4

    labels = dict(enumerate(("entailment", "neutral", "contradiction")))
    nli = transformers.BertConfig(id2label=labels, **sizes)
    for name, model in (
        ("chat", chat),
        ("nli", transformers.BertForSequenceClassification(nli)),
        ("masked", transformers.BertForMaskedLM(transformers.BertConfig(**sizes))),
        ("encoder", transformers.BertModel(transformers.BertConfig(**sizes))),
    ):
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return folder
