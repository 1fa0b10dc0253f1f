"""Masks a user's credentials where a server, a library or a plug-in says them back."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote, unquote

from probvaa.errors import InputError, ProbvaaError
from probvaa.sampling.backend import Reply, Served, tally
from probvaa.sampling.options import ModelOptions
from probvaa.sampling.public import public_name, public_served_name, public_settings, public_url

_MASK = "[hidden]"
# A placeholder key such as "EMPTY" is no secret, and may be part of an honest answer.
_SHORTEST_IN_ANSWERS, _SHORTEST_IN_MESSAGES = 8, 3
_WORD = r"(?:[A-Z]?[^\W\dA-Z_]{0,20}|[A-Z]{1,15})[,.!?:]?"  # word, Word or WORD
_TAG = r".*[<\[].*[>\]].*"
_WORD_OR_TAG = re.compile(f"{_WORD}|{_TAG}")
_SEPARATORS = re.compile(r"""[\s/?#&=:;,@"']+""")
# These options tell a model what to write, so their text belongs in its answers.
_ANSWER_FORMATS = {
    *("response_format", "structured_outputs", "json_schema", "grammar"),
    *("guided_choice", "guided_json", "guided_regex", "guided_grammar"),
}


class Mask:
    """`credentials` are known to be secret. Any text that a run stores only as a digest may be.

    In an answer such a text is left alone if it is ordinary words or a tag like `</think>`, since
    masking those could change the answer's stance.
    """

    def __init__(self, model: str, options: ModelOptions, credentials: Sequence[str] = ()) -> None:
        given = {n: v for n, v in options.backend_options.items() if n not in _ANSWER_FORMATS}
        url = options.base_url or ""
        shown = f"{public_name(model)} {public_url(url)} {json.dumps(public_settings(given))}"
        texts = [*_texts_in(given), *_SEPARATORS.split(f"{model} {url}")]
        # Each label of the host too, which is sent in lower case.
        texts += re.split(r"[./:@]", f"{url}/{url.lower()}")
        parts = {part for text in texts for part in (text, *_SEPARATORS.split(text))}
        private = [p for p in parts if len(p) >= _SHORTEST_IN_ANSWERS and p not in shown]
        unusual = [p for p in private if not all(map(_WORD_OR_TAG.fullmatch, p.split()))]
        self._in_answers = _any_of([*credentials, *unusual], _SHORTEST_IN_ANSWERS)
        self._in_messages = _any_of([*credentials, *private], _SHORTEST_IN_MESSAGES)

    def message(self, text: str) -> str:
        return self._in_messages.sub(_MASK, text)

    def answer(self, text: str) -> str:
        """Return a model's text fit for storing: without secrets, or halves of characters."""
        return self._in_answers.sub(_MASK, text).encode(errors="replace").decode()

    def reply(self, reply: Reply) -> Reply:
        served = {
            Served(self.answer(public_served_name(model)), self.answer(fingerprint))
            for model, fingerprint in reply.served_by
        }
        answers = tuple(answer._replace(text=self.answer(answer.text)) for answer in reply.answers)
        if answers != reply.answers:  # two answers may have differed only in a secret
            answers = tally(answers)
        return Reply(reply.key, self.answer(reply.prompt), answers, tuple(sorted(served)))

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        """Replace an error that quotes a secret. A series stores the errors of its checkpoints."""
        try:
            yield
        except Exception as error:
            if (text := self.message(str(error))) == str(error):
                raise
            if isinstance(error, ProbvaaError):
                raise type(error)(text) from None
            raise InputError(f"The back end failed. {type(error).__name__}: {text}") from None


def _texts_in(value: Any) -> Iterator[str]:
    """Yield every name and value at any depth."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    else:
        yield str(value)


def _any_of(secrets: Iterable[str], shortest: int) -> re.Pattern[str]:
    """Return a pattern for the secrets: as they are, and as they stand in a URL or in JSON."""
    spellings = set()
    for text in secrets:
        in_url = quote(text, safe="", errors="replace")
        spellings |= {text, unquote(text), in_url, json.dumps(text)[1:-1]}
    longest_first = sorted((s for s in spellings if len(s) >= shortest), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
