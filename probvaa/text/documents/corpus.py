"""The one kind of input: documents, each with an actor."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.names import find, listed, one_spelling
from probvaa.tables import composed
from probvaa.text.documents import marpor
from probvaa.text.documents.sentences import split_sentences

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
        codes = {marpor.parse(label) for label in labels}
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
        usual = {cell: marpor.checked(cell).replace(marpor.HEADING, "") for cell in cells.unique()}
        return cells.map(usual)

    def has_predicted_code(self) -> "pd.Series[bool]":
        """Return whether each document's code is a classifier's, which nobody has changed since."""
        cells = self.table["predicted_code"]
        predicted = cells.map({cell: marpor.parse(cell) for cell in cells.unique()})
        return (cells != "") & (predicted == self.codes())

    def with_issues(self, issues: Mapping[str, str] | None = None) -> "Corpus":
        """Return the corpus with each code's issue as topic: by default, MARPOR's seven domains."""
        codes = self.codes()
        if issues is None:
            topics = {code: marpor.DOMAINS.get(code[:1], "") for code in codes.unique()}
        else:
            usual = {marpor.checked(str(code)): name for code, name in issues.items()}
            topics = {code: marpor.issue(code, usual) for code in codes.unique()}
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
        codes = cells.map({cell: marpor.parse(cell) or "" for cell in cells.unique()})
        whole = self.table["actor"].isin(self.table["actor"][codes != ""].unique())
        pieces = [
            [text] if keep and len(text) <= _LONGEST_QUASI_SENTENCE else split_sentences(text)
            for text, keep in zip(self.texts, whole, strict=True)
        ]
        if marpor.HEADING not in set(codes) and pieces == [[text] for text in self.texts if text]:
            return self
        table = self.table.assign(text=pd.Series(pieces))[codes != marpor.HEADING].explode("text")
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
