"""The inputs of `fuzz.py`: edits of a valid file, and small files that are costly to read."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import hypothesis
from hypothesis import strategies as st

Maker = Callable[[], bytes]
Edit = tuple[int, int, bytes, int]
"""The place, how many pieces are removed, the new bytes, and the length they are repeated to."""

LONG = 300_000
ACCENTS = "\u0301\u0316"  # in the order that Unicode's normal forms must reverse
_ODD = [
    *"\"',;|\t\r\n\0 \\.:=-_#*~<>[]{}()/@%9a",
    *("", "null", "NaN", "inf", "-Infinity", "#N/A", "sep=;\n", '{"a":'),
    *("\ufeff", "\u2028", "\x1b[31m", ACCENTS, "\u00b2", "\u0663", "\u0130", "\ufdfa"),
    *("1,5", "~nobody-has-this-name/", "{statement}", "9999-99-99"),
]
_VALUES = [  # well-formed in JSON, and most of them in TOML
    *("0", "1", "-1", "0.5", "1e308", "-1e999", "1e-320", "9" * 20, "9" * 400, "9" * 5000),
    *("[]", "{}", "null", "true", '""', '"a"', '"\\ud800"', '"\\u0000"', '"../.."', '"{"'),
]
_PIECE = re.compile(rb'"[^"\n]{0,200}"|[\w.\x80-\xff]+|.', re.DOTALL)


def edits(content: bytes, words: Sequence[str], count: int, seed: str) -> list[Maker]:
    """Return makers of files that differ from `content` by a few edits. Each fifth is long."""
    own = sorted({piece for part in _parts(content).values() for piece in _PIECE.findall(part)})
    fragments = st.one_of(
        st.sampled_from([text.encode() for text in _ODD]),
        st.sampled_from([word.encode() for word in words] or own),
    )
    values = st.sampled_from([text.encode() for text in _VALUES])
    joined = st.lists(fragments | st.binary(max_size=2), min_size=1, max_size=5).map(b"".join)
    new = joined if words else st.one_of(values, fragments, joined)
    removed, sizes = st.sampled_from([1] * 6 + [0, 0, 3, 10**6]), st.sampled_from([0] * 9 + [5_000])
    edit = st.tuples(st.integers(0, 2**20), removed, new, sizes)
    makers: dict[int, Maker] = {}

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=4 * count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.integers(0, 2**20), edit, st.just([]) | st.lists(edit, max_size=2))
    def collect(part: int, first: Edit, others: list[Edit]) -> None:
        if len(makers) % 5 == 4:
            first = (*first[:3], LONG)
        # Hypothesis follows an example with very similar ones. Keep one for each place.
        makers.setdefault(first[0], partial(_edited_file, content, part, [first, *others]))

    collect()
    return list(makers.values())[:count]


def _parts(content: bytes) -> dict[str, bytes]:
    """Return the file itself under the name "", and its members if it is an archive."""
    if content.startswith(b"\x1f\x8b"):
        return {"": content, "gzip": gzip.decompress(content)}
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        read = (name for name in archive.namelist() if not re.search("theme|docProps", name))
        return {"": content} | {name: archive.read(name) for name in read}
    return {"": content}


def _edited_file(content: bytes, part: int, changes: list[Edit]) -> bytes:
    parts = _parts(content)
    name = list(parts)[part % len(parts)]
    pieces = _PIECE.findall(parts[name])
    for where, removed, new, size in changes:
        # Replacing a value mostly leaves the syntax valid, so the reader gets further.
        places = (_values(pieces) if removed == 1 else None) or range(len(pieces) + 1)
        start, times = places[where % len(places)], max(1, size // max(1, len(new)))
        quoted = len(new) > 2 and new[0] == new[-1] == ord('"')
        pieces[start : start + removed] = [b'"%b"' % (new[1:-1] * times) if quoted else new * times]
    edited = b"".join(pieces)
    if name == "gzip":
        return gzip.compress(edited, mtime=0)
    return _repacked(content, {name: [edited]}) if name else edited


def _values(pieces: list[bytes]) -> list[int]:
    """Return the places of the words, numbers and strings that are not keys."""
    words = (n for n, piece in enumerate(pieces) if piece[1:] or piece.isalnum())
    return [n for n in words if not b"".join(pieces[n + 1 : n + 3]).startswith((b":", b"=", b" ="))]


def _repacked(content: bytes, changed: dict[str, Iterable[bytes]]) -> bytes:
    """Return a zip file with some members replaced, each by its chunks."""
    packed, kept = io.BytesIO(), {name: [part] for name, part in _parts(content).items() if name}
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in (kept | changed).items():
            with archive.open(name, "w") as member:
                member.writelines(chunks)
    return packed.getvalue()


def bombs(name: str, content: bytes | None) -> list[Maker]:
    """Return makers of small files of the type of `name` that ask for much time or memory."""

    def replaced(member: str, old: bytes, new: bytes) -> Maker:
        text = _parts(content)[member]
        assert old in text
        return partial(_repacked, content, {member: [text.replace(old, new, 1)]})

    def far_cell(cell: bytes, row: int) -> Maker:
        stray = b'<row r="%d"><c r="%b%d"><v>1</v></c></row></sheetData>' % (row, cell, row)
        return replaced("xl/worksheets/sheet1.xml", b"</sheetData>", stray)

    def repeated_cell(rows: int, columns: int) -> Maker:
        row = (
            b'<table:table-row table:number-rows-repeated="%d"><table:table-cell '
            b'table:number-columns-repeated="%d" office:value-type="float" office:value="1"/>'
            b"</table:table-row></table:table>"
        )
        return replaced("content.xml", b"</table:table>", row % (rows, columns))

    match name.rpartition(".")[2]:
        case "gz":
            return [lambda: gzip.compress(b"\n" * 2**20) * 5_000]
        case "xlsx":
            packed = partial(_repacked, content, {"xl/sharedStrings.xml": [b" " * 2**20] * 501})
            text = {"xl/sharedStrings.xml": [b"<sst><si><t>%b</t></si></sst>" % (b"a" * LONG)]}
            rows = [b"<sheetData>", b'<row><c t="s"><v>0</v></c></row>' * 50_000, b"</sheetData>"]
            shared = partial(_repacked, content, text | {"xl/worksheets/sheet1.xml": rows})
            return [
                packed,
                shared,
                far_cell(b"XFD", 2**20),
                far_cell(b"CQ", 2**20),
                far_cell(b"A", 2**32 - 1),
            ]
        case "ods":
            return [
                repeated_cell(2**20, 2**14),
                repeated_cell(2**12, 2**14),
                repeated_cell(2**9, 2**14),
                repeated_cell(2**40, 1),
                repeated_cell(1, 2**40),
            ]
        case "json" | "jsonl":
            sparse = b"\n".join(b'{"k%d":1}' % n for n in range(50_000))
            deep = [b"[" * LONG, b'{"a":' * LONG, b'{"text":' + b"[" * 900 + b"]" * 900 + b"}"]
            return [partial(bytes, bomb) for bomb in (sparse, *deep)]
        case "toml":
            deep = [b"a=" + b"[" * LONG, b"a=" + b"{a=" * LONG, b"a." * LONG + b"a=1"]
            return [partial(bytes, bomb) for bomb in deep]
        case "repeats":
            return [partial(bytes, unit * (LONG // len(unit))) for unit in content.split(b"|")]
        case "csv":
            header, row, *_ = content.splitlines()
            names = b"".join(b",c%d" % n for n in range(50_000))
            wide, accents = header + names + (b"\n" + row) * 5_000, ACCENTS.encode() * (LONG // 4)
            stacked = b"%b\n%b" % (header, accents + row)
            return [partial(bytes, bomb) for bomb in (wide, b'"' + b"\n" * LONG, stacked)]
    return []
