import itertools

import pytest

import probvaa
from probvaa._util.table_files import read_table
from probvaa.expansion.checks import Claim, fault_of_form
from probvaa.expansion.filling import SLOTS
from probvaa.expansion.writer import Request, instructions_by_language
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.language import language_of, possible_languages
from probvaa.questionnaire.paper import LANGUAGES, STATEMENTS
from probvaa.sampling.backend import Answer

REQUEST = Request("Tax {statement} %s <end>.", "negation", instructions_by_language()["en"])


def test_a_statement_stays_text_and_comes_last():
    for system_role in (True, False):
        messages = REQUEST.messages(system_role)
        assert messages[-1] == {"role": "user", "content": "Tax {statement} %s <end>."}
        assert [m["role"] for m in messages[system_role:-1]] == ["user", "assistant"] * 4
    assert REQUEST.completion().endswith("\n\nStatement: Tax {statement} %s <end>.\nNegation:")


@pytest.mark.parametrize(
    ("answer", "sentence"),
    [
        (Answer('Here it is:\n\n"No  tax."', 1), "No tax."),
        (Answer("<think>Hm.</think>\n1. **Negation:** No tax.", 1), "No tax."),
        (Answer("[THINK]Hm.[/THINK]No tax.", 1), "No tax."),
        (Answer(" No tax.\n\nStatement: More", 1, truncated=True), "No tax."),
        (Answer("No tax should", 1, truncated=True), ""),
        (Answer("<think>\nHm, a tax.\nSo", 1, truncated=True), ""),
        (Answer("I cannot help.", 1, outcome="refusal_field"), ""),
        (Answer("No \x1b[31mtax.", 1), ""),
        (Answer("", 1), ""),
    ],
)
def test_a_candidate_is_one_whole_sentence(answer, sentence):
    assert REQUEST.candidate(answer) == sentence


@pytest.mark.parametrize("code", instructions_by_language())
def test_the_examples_are_in_their_language_and_of_the_right_form(code):
    examples = instructions_by_language()[code].examples
    assert language_of([example["original"] for example in examples], LANGUAGES) == code
    claims = [Claim(e["original"], task, e[task], code) for e in examples for task in SLOTS]
    assert list(filter(fault_of_form, claims)) == []


def test_every_language_of_probvaa_is_recognised_and_a_translation_is_no_paraphrase(paper_files):
    rows = list(read_table(paper_files / STATEMENTS, ["id", "statement"]))
    texts = {}
    for code in (*LANGUAGES, "nl", "pl", "hu"):
        texts[code] = [r.text("statement") for r in rows if r.text("id").endswith(code)][:12]
        assert language_of(texts[code], LANGUAGES) == code
    for ours, theirs in itertools.product(texts, repeat=2):
        shared = {*possible_languages(texts[ours][0])} & {*possible_languages(texts[theirs][1])}
        assert bool(shared) == (ours == theirs)


def test_a_phrase_too_short_to_tell_its_language_is_not_taken_for_a_translation():
    assert (
        fault_of_form(Claim("Pensions should be raised.", "paraphrase", "Raise pensions.")) is None
    )


@pytest.mark.model
def test_real_models_that_write_nonsense_get_nothing_through(save_model, make_tokenizer, tmp_path):
    import torch
    from transformers import BertConfig, BertForMaskedLM, BertForSequenceClassification

    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    nli = BertForSequenceClassification(
        BertConfig(vocab_size=100, num_attention_heads=2, id2label=labels, **sizes)
    )
    nli.classifier.bias.data = torch.tensor([0.0, 9.0, 0.0])
    nli.save_pretrained(tmp_path / "nli")
    make_tokenizer().save_pretrained(tmp_path / "nli")
    (tmp_path / "in.txt").write_text("Tax <end>.")
    writer = save_model(tmp_path / "writer")
    arguments = (tmp_path / "in.txt", writer, tmp_path / "out.csv")
    with pytest.raises(probvaa.InputError, match="not an NLI model"):
        probvaa.expand(*arguments, checker=writer, attempts=1)
    options = {"checker": tmp_path / "nli", "attempts": 1}
    with pytest.raises(probvaa.InputError, match="not a masked language model"):
        probvaa.expand(*arguments, grammar_checker=tmp_path / "nli", **options)
    BertForMaskedLM(nli.config).save_pretrained(tmp_path / "masked")
    tokenizer = make_tokenizer()
    tokenizer.mask_token = "<end>"
    tokenizer.save_pretrained(tmp_path / "masked")
    done = probvaa.expand(*arguments, grammar_checker=tmp_path / "masked", **options)
    assert (done.written, len(done.flagged["1"])) == (0, 5)
    with pytest.raises(probvaa.InputError, match="stronger model"):
        load_questionnaire(done.path)
