"""The corpus: documents with their actors, MARPOR (Manifesto Project) codes and claims."""

import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from probvaa._util.cells import FLAGS, composed, find_name, listed, one_spelling
from probvaa._util.errors import InputError
from probvaa.text.words import split_sentences

log = logging.getLogger(__name__)

# The lists of codes are those of MARPOR's handbook and of manifestoR.
_HEADING, NO_CATEGORY = "H", "000"
_DOMAINS = {
    "1": "external relations",
    "2": "freedom and democracy",
    "3": "political system",
    "4": "economy",
    "5": "welfare and quality of life",
    "6": "fabric of society",
    "7": "social groups",
}
_LEFT = (103, 105, 106, 107, 202, 403, 404, 406, 412, 413, 504, 506, 701)
_RIGHT = (104, 201, 203, 305, 401, 402, 407, 414, 505, 601, 603, 605, 606)
_SIDES = dict.fromkeys(map(str, _LEFT), -1) | dict.fromkeys(map(str, _RIGHT), 1)
# These sub-codes say the opposite of their parent code, so they never count as it.
_CONTRARY_SUB_CODES = ("202.2", "605.2", "703.2")
# The two sides of one question: each code here is the opposite of the one it maps to.
_OPPOSITES = {102: 101, 105: 104, 109: 107, 110: 108, 204: 203, 302: 301, 407: 406, 505: 504}
_OPPOSITES |= {507: 506, 602: 601, 604: 603, 608: 607, 702: 701}
# Also matches 503.0 (read as a number), per202_2 (the main data set) and 1011 (Eastern Europe).
_CODE = re.compile(r"(?:per)?(?:([1-7]0\d|[14]1\d)(?:\d|[._,]([1-9])0*|[.,]0+)?|0+(?:[.,]0+)?)")

RILE_COLUMNS = ("rile_value", "rile_error")
_PREDICTION_COLUMNS = ("predicted_code", *RILE_COLUMNS)
ANNOTATIONS = ("topic", "code", "label", "claim", "language", "id", *_PREDICTION_COLUMNS)
_NAME_COLUMNS = ("actor", "topic", "label", "claim")
_LONGEST_QUASI_SENTENCE = 2000

# A claim is a sentence that demands or promises something. This list of words is model-written.
_CLAIM_WORDS = {
    "en": r"must|should|shall|will|won['’]t|we['’]ll|ought|need to|needs to|we (?:would|want|need|"  # noqa: RUF001
    r"support|oppose|reject|demand|propose|pledge|promise|intend|plan|aim|call|are committed)",
    "de": r"muss|müssen|soll(?:en|te|ten)?|wollen|darf|dürfen|forder[nt]|brauch(?:en|t)|lehnen|"
    r"wir (?:werden|setzen|treten|streben|unterstützen)|(?:werden|setzen|treten|streben) wir",
    "fr": r"doi(?:t|vent)|devons|devr(?:a|ait|aient|ont)|fau(?:t|dra)|voulons|proposons|exigeons|"
    r"demandons|refusons|nous \w+rons",
    "es": r"deb(?:e|en|emos|ería|erían)|hay que|queremos|proponemos|exigimos|rechazamos|"
    r"\w+[aei]remos",
    "it": r"dev(?:e|ono)|dobbiamo|dovr(?:à|ebbe|ebbero)|bisogna|occorre|vogliamo|proponiamo|"
    r"chiediamo|\w+[ei]remo",
}
_CLAIM = re.compile(rf"\b(?:{'|'.join(_CLAIM_WORDS.values())})\b", re.IGNORECASE)


class Corpus:
    """Documents in their order. A document is anything from a sentence to a manifesto.

    `table` has the columns `actor` and `text`, and `topic`, `code` (MARPOR's), `label`, `claim`,
    `language` and `id`, which are "" where unknown. Methods pool an actor's documents.

    A code that a classifier gave is also in `predicted_code`. Then `rile_value` is what the
    sentence counts in RILE, and `rile_error` the standard error that the classifier adds.
    """

    def __init__(self, documents: pd.DataFrame | Mapping[str, str]) -> None:
        """Take a DataFrame with some of those columns, or a text for each actor."""
        if not isinstance(documents, pd.DataFrame | Mapping):
            raise InputError(
                "Give a DataFrame or a dict of texts, or a Corpus: `read_corpus(path)` makes one "
                "of a folder or a table."
            )
        if not isinstance(documents, pd.DataFrame):
            documents = pd.DataFrame(list(documents.items()), columns=["actor", "text"])
        if missing := [name for name in ("actor", "text") if name not in documents]:
            raise InputError(f"The documents have no column {missing[0]!r}. Add or rename one.")
        if documents.columns.has_duplicates:
            raise InputError("The documents have a column twice. Rename or remove one.")
        given = documents.reindex(columns=["actor", "text", *ANNOTATIONS])
        table = pd.DataFrame(
            {name: _column_as_text(str(name), given[name]) for name in given}, dtype=object
        )
        if not table["text"].any():
            raise InputError("There is no text to read. Give at least one document with text.")
        if not table["actor"].all():
            text = table["text"][table["actor"] == ""].iloc[0]
            raise InputError(f"The document {text[:40]!r} has no actor. Give every one an actor.")
        labels = table["label"].unique()
        codes = {parse_code(label) for label in labels}
        if not table["code"].any() and None not in codes and codes - {"", _HEADING, NO_CATEGORY}:
            table["code"] = table["label"]  # the published sentence files keep their codes there
        self.table = table

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} documents by {len(self.actors):,} actors>"

    @property
    def actors(self) -> list[str]:
        return list(self.table["actor"].unique())

    @property
    def texts(self) -> list[str]:
        return list(self.table["text"])

    def require_one_language(self) -> None:
        if len(found := {name.lower() for name in self.table["language"].unique()} - {""}) > 1:
            raise InputError(
                f"The documents are in several languages ({listed(sorted(found))}), so word counts "
                "would only separate the languages. Use a method with --encoder multilingual."
            )

    def assign(self, **columns: Any) -> "Corpus":
        """Return the corpus with these columns replaced."""
        return Corpus(self.table.assign(**columns))

    def only(self, actors: Iterable[str]) -> "Corpus":
        """Return the documents of these actors. A word that is in only one name is enough."""
        known, actors = self.actors, [actors] if isinstance(actors, str) else actors
        return Corpus(self.table[self.table["actor"].isin([find_name(a, known) for a in actors])])

    def without_codes(self) -> "Corpus":
        """Return the sentences with their codes, labels and topics emptied."""
        emptied = dict.fromkeys(("code", "label", "topic", *_PREDICTION_COLUMNS), "")
        return self.sentences().assign(**emptied)

    def codes(self) -> "pd.Series[str]":
        """Return each document's MARPOR code: "" for a heading or an uncoded document."""
        cells = self.table["code"]
        usual = {cell: _require_code(cell).replace(_HEADING, "") for cell in cells.unique()}
        return cells.map(usual)

    def has_predicted_code(self) -> "pd.Series[bool]":
        """Return whether each document's code was predicted, and has not been edited since."""
        cells = self.table["predicted_code"]
        predicted = cells.map({cell: parse_code(cell) for cell in cells.unique()})
        return (cells != "") & (predicted == self.codes())

    def with_issues(self, issues: Mapping[str, str] | None = None) -> "Corpus":
        """Return the corpus with each code's issue as topic: by default, MARPOR's seven domains."""
        codes = self.codes()
        if issues is None:
            topics = {code: _DOMAINS.get(code[:1], "") for code in codes.unique()}
        else:
            usual = {_require_code(str(code)): name for code, name in issues.items()}
            topics = {code: _issue_of(code, usual) for code in codes.unique()}
        if not any(topics.values()):
            raise InputError(
                "No document has a topic, or a code that belongs to an issue. Add a topic or code "
                "column, or label the sentences with a classifier."
            )
        return self.assign(topic=codes.map(topics))

    def with_topics(self) -> "Corpus":
        """Return the corpus itself if it has topics, and otherwise with MARPOR's domains."""
        return self if self.table["topic"].any() else self.with_issues()

    def sentences(self) -> "Corpus":
        """Return a document for each sentence, without headings.

        If an actor has codes, its rows are taken as sentences, and only very long ones are split.
        """
        cells = self.table["code"]
        codes = cells.map({cell: parse_code(cell) or "" for cell in cells.unique()})
        whole = self.table["actor"].isin(self.table["actor"][codes != ""].unique())
        pieces = [
            [text] if keep and len(text) <= _LONGEST_QUASI_SENTENCE else split_sentences(text)
            for text, keep in zip(self.texts, whole, strict=True)
        ]
        if _HEADING not in set(codes) and pieces == [[text] for text in self.texts if text]:
            return self
        table = self.table.assign(text=pd.Series(pieces))[codes != _HEADING].explode("text")
        return Corpus(table[table["text"].notna() & (table["text"] != "")])


Documents = Corpus | pd.DataFrame | Mapping[str, str]


def as_corpus(documents: Documents) -> Corpus:
    return documents if isinstance(documents, Corpus) else Corpus(documents)


def keep_claims(documents: Documents) -> Corpus:
    """Return only the sentences that are claims.

    The `claim` column (yes or no) decides, whether a person or a classifier filled it. Where it is
    empty, words such as "must" and "we will" do, in English, German, French, Spanish and Italian.
    """
    sentences = as_corpus(documents).sentences()
    marks = sentences.table["claim"].str.lower()
    if unknown := set(marks) - {"", *FLAGS}:
        raise InputError(f"The claim column has {listed(sorted(unknown))}. Use yes or no.")
    pairs = zip(marks, sentences.texts, strict=True)
    kept = sentences.table[[FLAGS[mark] if mark else bool(_CLAIM.search(t)) for mark, t in pairs]]
    if without_claims := sorted(set(sentences.actors) - set(kept["actor"])):
        raise InputError(
            f"Found no claim by {listed(without_claims)}. Mark claims in a claim column, "
            "train a classifier on such a column, or use all the sentences."
        )
    log.info("Kept %d claims of %d sentences.", len(kept), len(sentences))
    return Corpus(kept)


def parse_code(cell: str) -> str | None:
    """Return a code in its usual spelling, "" for an empty cell, or None if it is not a code."""
    if not cell or cell.upper() == _HEADING:
        return cell.upper()
    if match := _CODE.fullmatch(cell.lower()):
        return ".".join(filter(None, match.groups())) or NO_CATEGORY
    return None


def _require_code(cell: str) -> str:
    if (code := parse_code(cell)) is None:
        raise InputError(
            f"{cell[:40]!r} is not a MARPOR code. Use one such as 504 or 605.1, 000 for no "
            "category, H for a heading, or an empty cell."
        )
    return code


def parent_code(code: str) -> str:
    """Return the main category of a sub-code: 605 for 605.1."""
    return code if code in _CONTRARY_SUB_CODES else code[:3]


def rile_side(code: str) -> int:
    """Return +1 for a right category of the RILE scale, -1 for a left one, and otherwise 0."""
    return _SIDES.get(parent_code(code), 0)


def question_of(code: str) -> str:
    """Return one name for a code and its opposite, which belong to the same issue."""
    if f"{code[:3]}.2" in _CONTRARY_SUB_CODES:
        return code[:3]
    return f"{_OPPOSITES.get(int(code[:3]), code[:3])}{code[3:]}"


def _issue_of(code: str, issues: Mapping[str, str]) -> str:
    """Return the issue of a code, or else that of its parent or of the parent's first sub-code.

    The handbook's versions differ in their sub-codes.
    """
    return next((issues[key] for key in (code, code[:3], f"{code[:3]}.1") if key in issues), "")


def _column_as_text(name: str, column: "pd.Series[Any]") -> list[str]:
    cells = column.to_numpy(dtype=object, na_value="").tolist()
    if name == "text":
        return [_cell_as_text(cell) for cell in cells]
    distinct = list(dict.fromkeys(cells))
    texts = list(map(_cell_as_text, distinct))
    usual = dict(
        zip(distinct, one_spelling(texts) if name in _NAME_COLUMNS else texts, strict=True)
    )
    return list(map(usual.__getitem__, cells))


def _cell_as_text(cell: object) -> str:
    # pandas turns a column of whole numbers with a gap into floats.
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
    # An accent that is stored as a separate character would cut the word in two.
    return composed(text)
