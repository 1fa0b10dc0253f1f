"""Chinese, Japanese and Thai put no spaces between words. The sentences here are model-written."""

import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from probvaa import text
from probvaa.text.words import split_sentences, terms_of, words_of

LEFT = ["工人", "工会", "福利", "医院", "工资", "养老金"]
RIGHT = ["市场", "企业", "竞争", "利润", "贸易", "预算"]
COMMON = ["我们", "国家", "支持", "未来", "人民", "需要"]
RIGHT_SHARES = {"甲": 0.05, "乙": 0.35, "丙": 0.65, "丁": 0.95}


def sentence(side, draw):
    """Return a sentence that hardly any other repeats, so that only its words can place it."""
    words = draw.choices(side, k=4) + draw.choices(COMMON, k=4)
    draw.shuffle(words)
    return "".join(words) + "。"


@pytest.fixture(scope="module")
def chinese():
    draw = random.Random(0)
    return {
        actor: "".join(sentence(RIGHT if n < 60 * share else LEFT, draw) for n in range(60))
        for actor, share in RIGHT_SHARES.items()
    }


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("我们必须保护工人的权利。", "我们 必须 保护 工人 的 权利"),
        ("2024年GDP增长", "2024 年 gdp 增长"),
        ("政府は賃金を引き上げる。", "政府 は 賃金 を 引き上げる"),
        ("รัฐบาลควรขึ้นค่าแรง", "รัฐบาล ควร ขึ้น ค่าแรง"),
        ("정부는 세금을 내린다", "정부는 세금을 내린다"),
    ],
)
def test_text_without_spaces_is_split_into_words(said, words):
    assert words_of(said) == terms_of(said.lower()) == words.split()


@settings(max_examples=30)
@given(st.text("aB1_ -'.éßя한", max_size=20))
def test_tfidf_reads_other_alphabets_as_scikit_learn_does(said):
    assert terms_of(said) == TfidfVectorizer().build_tokenizer()(said)


@pytest.mark.parametrize(
    "sentences",
    [
        ["他说“我们要减税。”", "真的吗?", "增长3.5%。", "好!"],
        ["税を下げる\N{FULLWIDTH FULL STOP}", "賃金を上げる。"],
        ["รัฐบาลควรขึ้นค่าแรงขั้นต่ำในปีนี้ ", "นาย สมชาย ต้องการปกป้องสิทธิของคนงาน"],
        ["सरकार कर घटाए। ", "वेतन बढ़े।"],
    ],
)
def test_sentences_end_as_their_script_ends_them(sentences):
    assert split_sentences("".join(sentences)) == [sentence.strip() for sentence in sentences]


def test_a_long_chinese_sentence_is_cut_at_commas_to_fit_an_encoder():
    clause = "我们必须保护工人的权利\N{FULLWIDTH COMMA}"
    pieces = split_sentences(clause * 30)
    assert "".join(pieces) == clause * 30
    assert all(len(piece) <= 150 and piece.endswith(clause) for piece in pieces)


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["工人" * 50, "ค่าแรง" * 3, "。", "?", " ", "”", "a"]), max_size=12))
def test_splitting_loses_no_character_of_these_scripts(parts):
    prose = "".join(parts)
    for pieces in (split_sentences(prose), words_of(prose)):
        assert [*filter(str.isalpha, "".join(pieces))] == [*filter(str.isalpha, prose)]


def test_every_method_that_counts_words_orders_chinese_texts(chinese):
    ends = {"left": "甲", "right": "丁"}
    scored = text.wordscores(chinese, {"甲": -1, "丁": 1})
    assert set(scored.words.index) >= {"工人", "市场", "我们"}
    for result in (scored, text.wordfish(chinese, **ends)):
        assert result.positions["estimate"].is_monotonic_increasing, result.method
    assert text.semscale(chinese, **ends).distances.loc["甲"].is_monotonic_increasing
    twins = text.distances(chinese, encoder="tfidf").distances.loc["甲"]
    assert twins["乙"] < twins["丙"] < twins["丁"]


def test_a_classifier_of_words_codes_chinese_sentences_that_it_has_not_seen():
    draw, sides = random.Random(0), {"504": LEFT, "401": RIGHT}
    rows = [("A", sentence(sides[code], draw), code) for code in list(sides) * 40]
    table = pd.DataFrame(rows, columns=["actor", "text", "code"])
    coder = text.train_classifier(table[:60], "code", encoder="tfidf")
    assert list(coder.predict(table[60:])) == list(table["code"][60:])
