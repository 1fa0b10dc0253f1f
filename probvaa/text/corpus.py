"""The one kind of input: documents, each with an actor."""

import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from probvaa._util.cells import FLAGS, composed, find, listed, one_spelling
from probvaa._util.errors import InputError
from probvaa.text.words import split_sentences

log = logging.getLogger(__name__)

# The Manifesto Project's (MARPOR's) codes. The lists are those of its handbook and manifestoR.


HEADING, NO_CATEGORY = "H", "000"
DOMAINS = {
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
# These say the opposite of their parent, so they never count as it.
_CONTRARY_SUB_CODES = ("202.2", "605.2", "703.2")
# The two sides of one question: each code here is the opposite of the one it maps to.
_OPPOSITES = {102: 101, 105: 104, 109: 107, 110: 108, 204: 203, 302: 301, 407: 406, 505: 504}
_OPPOSITES |= {507: 506, 602: 601, 604: 603, 608: 607, 702: 701}
# Also 503.0 (read as a number), per202_2 (the main data set) and 1011 (Eastern Europe).
_CODE = re.compile(r"(?:per)?(?:([1-7]0\d|[14]1\d)(?:\d|[._,]([1-9])0*|[.,]0+)?|0+(?:[.,]0+)?)")


def parse(cell: str) -> str | None:
    """Return a code in its usual spelling, "" for an empty cell, or nothing if it is no code."""
    if not cell or cell.upper() == HEADING:
        return cell.upper()
    if match := _CODE.fullmatch(cell.lower()):
        return ".".join(filter(None, match.groups())) or NO_CATEGORY
    return None


def checked(cell: str) -> str:
    if (code := parse(cell)) is None:
        raise InputError(
            f"{cell[:40]!r} is not a MARPOR code. Use one such as 504 or 605.1, 000 for no "
            "category, H for a heading, or an empty cell."
        )
    return code


def parent(code: str) -> str:
    return code if code in _CONTRARY_SUB_CODES else code[:3]


def side(code: str) -> int:
    """Return +1 for a right category of the RILE scale, -1 for a left one, and otherwise 0."""
    return _SIDES.get(parent(code), 0)


def question(code: str) -> str:
    """Return one name for a code and its opposite, which belong to the same issue."""
    if code[:3] in ("202", "605", "703"):
        return code[:3]
    return f"{_OPPOSITES.get(int(code[:3]), code[:3])}{code[3:]}"


def issue(code: str, issues: Mapping[str, str]) -> str:
    """Return a code's issue. The handbook's versions differ in sub-codes, so kin may stand in."""
    return next((issues[key] for key in (code, code[:3], f"{code[:3]}.1") if key in issues), "")


RILE_FIGURES = ("rile_value", "rile_error")
_PREDICTION = ("predicted_code", *RILE_FIGURES)
ANNOTATIONS = ("topic", "code", "label", "claim", "language", "id", *_PREDICTION)
_NAMES = ("actor", "topic", "label", "claim")
_LONGEST_QUASI_SENTENCE = 2000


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
            {name: _strings(str(name), given[name]) for name in given}, dtype=object
        )
        if not table["text"].any():
            raise InputError("There is no text to read. Give at least one document with some.")
        if not table["actor"].all():
            text = table["text"][table["actor"] == ""].iloc[0]
            raise InputError(f"The document {text[:40]!r} has no actor. Give every one an actor.")
        labels = table["label"].unique()
        codes = {parse(label) for label in labels}
        if not table["code"].any() and None not in codes and codes - {"", "H", "000"}:
            table["code"] = table["label"]  # where the published sentence files keep them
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
                f"The documents are in several languages ({listed(sorted(found))}), and words "
                "would only tell those apart. Use a method that takes --encoder multilingual."
            )

    def assign(self, **columns: Any) -> "Corpus":
        """Return the corpus with these columns replaced."""
        return Corpus(self.table.assign(**columns))

    def only(self, actors: Iterable[str]) -> "Corpus":
        """Return the documents of these actors. Any unique word of a name will do."""
        known, actors = self.actors, [actors] if isinstance(actors, str) else actors
        return Corpus(self.table[self.table["actor"].isin([find(a, known) for a in actors])])

    def without_codes(self) -> "Corpus":
        """Return the sentences as if nobody had coded them."""
        emptied = dict.fromkeys(("code", "label", "topic", *_PREDICTION), "")
        return self.sentences().assign(**emptied)

    def codes(self) -> "pd.Series[str]":
        """Return each document's MARPOR code: "" if it has none, as a heading has."""
        cells = self.table["code"]
        usual = {cell: checked(cell).replace(HEADING, "") for cell in cells.unique()}
        return cells.map(usual)

    def has_predicted_code(self) -> "pd.Series[bool]":
        """Return whether each document's code is a classifier's, which nobody has changed since."""
        cells = self.table["predicted_code"]
        predicted = cells.map({cell: parse(cell) for cell in cells.unique()})
        return (cells != "") & (predicted == self.codes())

    def with_issues(self, issues: Mapping[str, str] | None = None) -> "Corpus":
        """Return the corpus with each code's issue as topic: by default, MARPOR's seven domains."""
        codes = self.codes()
        if issues is None:
            topics = {code: DOMAINS.get(code[:1], "") for code in codes.unique()}
        else:
            usual = {checked(str(code)): name for code, name in issues.items()}
            topics = {code: issue(code, usual) for code in codes.unique()}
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
        """Return a document for each sentence. Coded actors' rows stay whole; headings go."""
        cells = self.table["code"]
        codes = cells.map({cell: parse(cell) or "" for cell in cells.unique()})
        whole = self.table["actor"].isin(self.table["actor"][codes != ""].unique())
        pieces = [
            [text] if keep and len(text) <= _LONGEST_QUASI_SENTENCE else split_sentences(text)
            for text, keep in zip(self.texts, whole, strict=True)
        ]
        if HEADING not in set(codes) and pieces == [[text] for text in self.texts if text]:
            return self
        table = self.table.assign(text=pd.Series(pieces))[codes != HEADING].explode("text")
        return Corpus(table[table["text"].notna() & (table["text"] != "")])


Documents = Corpus | pd.DataFrame | Mapping[str, str]


def as_corpus(documents: Documents) -> Corpus:
    return documents if isinstance(documents, Corpus) else Corpus(documents)


def _strings(name: str, column: "pd.Series[Any]") -> list[str]:
    cells = column.to_numpy(dtype=object, na_value="").tolist()
    if name == "text":
        return [_plain(cell) for cell in cells]
    distinct = list(dict.fromkeys(cells))
    texts = list(map(_plain, distinct))
    usual = dict(zip(distinct, one_spelling(texts) if name in _NAMES else texts, strict=True))
    return list(map(usual.__getitem__, cells))


def _plain(cell: object) -> str:
    # pandas turns a column of whole numbers with a gap into floats.
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
    # An accent that stands apart from its letter would cut the word in two.
    return composed(text)


# Claims: the sentences that demand or promise something.


# Words of obligation, will and demand. Model-written.
_MARKERS = {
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
_CLAIM = re.compile(rf"\b(?:{'|'.join(_MARKERS.values())})\b", re.IGNORECASE)


def keep_claims(documents: Documents) -> Corpus:
    """Return only the sentences that are claims.

    The `claim` column (yes or no) decides where it is filled, also by a classifier. Otherwise
    words such as "must" and "we will" do, in English, German, French, Spanish and Italian.
    """
    sentences = as_corpus(documents).sentences()
    marks = sentences.table["claim"].str.lower()
    if unknown := set(marks) - {"", *FLAGS}:
        raise InputError(f"The claim column has {listed(sorted(unknown))}. Use yes or no.")
    pairs = zip(marks, sentences.texts, strict=True)
    kept = sentences.table[[FLAGS[mark] if mark else bool(_CLAIM.search(t)) for mark, t in pairs]]
    if silent := sorted(set(sentences.actors) - set(kept["actor"])):
        raise InputError(
            f"Found no claim by {listed(silent)}. Mark claims in a claim column, train a "
            "classifier on one, or use all the sentences."
        )
    log.info("Kept %d claims of %d sentences.", len(kept), len(sentences))
    return Corpus(kept)
