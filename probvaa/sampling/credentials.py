"""Keeps a user's credentials out of everything that is stored, shown or published.

A user may put a credential in any option, address or name. So the `public_*` functions keep only
what is known to be harmless. Everything else becomes a digest, which still tells two runs apart.
Applying them twice changes nothing, so they also clean what an earlier release has stored.

A run resumes only if its stored facts equal today's. If you change these rules to show more, also
make `runs.manifest.differences` match a digest with its value.

`Mask` removes credentials from text in which a server, a library or a plug-in repeats them.
"""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

from probvaa._util.errors import InputError, ProbvaaError
from probvaa._util.frozen import digest
from probvaa.sampling.backend import Facts, ModelOptions, Reply, Served, tally

HEADERS_OPTION = "extra_headers"
"""The back-end option that an API's model sends as headers. It is never stored."""
API_SCHEMES = ("openai", "anthropic", "gemini")
HIDDEN = re.compile(r"\[hidden:[0-9a-f]{12}\]")
"""Matches the digest that stands in for a private value."""

# probvaa itself works out these back ends' facts. Only `backend_options` and the facts in
# `_CLEANERS` can hold a user's text.
_BUILT_IN_BACKENDS = {"transformers", "loaded", "vllm", "sim", "import", *API_SCHEMES}
# These settings are known to be harmless. A number or a short word is kept as their value, and a
# list or mapping is cleaned item by item.
_KNOWN_SETTINGS = {
    *("reasoning", "reasoning_effort", "reasoning_format", "effort", "thinking", "type"),
    *("budget_tokens", "max_tokens", "verbosity", "service_tier", "chat_template_kwargs"),
    *("provider", "only", "order", "ignore", "sort", "quantizations", "data_collection"),
    *("response_format", "guided_choice", "samplers", "seed", "hf_overrides", "rope_scaling"),
    *("quantization", "kv_cache_dtype", "load_format", "config_format", "tokenizer_mode"),
    *("output_config", "thinking_config", "thinking_level", "thinking_budget"),
    *("model_impl", "form", "device", "dtype", "engine", "revision", "version"),
}
_SHORT_WORD = re.compile(r"(?:[A-Za-z]{1,12}|[A-Za-z]{3,12}[ _/-][a-z]{1,8})\d{0,2}(?:_e\dm\d)?")
_SETTING_NAME = re.compile(r"[a-z]{1,16}(?:_[a-z]{1,16}){0,6}")
_LARGEST_PLAIN_NUMBER = 99_999  # a digest could not hide so few digits anyway
_HOST = re.compile(r"[\w.:\[\]-]+")
# `urlsplit` would mistake a digest's brackets for those of an IPv6 address.
_URL = re.compile(
    r"(?P<scheme>\w+://)(?:[^/?#]*@)?(?P<host>[^/?#@]+)(?P<path>(?:/[^?#@]*)?)(?:[?#][^@]*)?"
)
_URL_WORD = re.compile(r"|api|openai|inference|www|v\d(?:beta|alpha)?|\d{1,3}")

_SCHEME = re.compile(r"[a-z][\w.-]{0,19}:")
_PLAIN_SERVED_NAME = re.compile(
    r"""(?! .*:// )                               # no URL
        @? (?: [\w.:/\\+() -]
             | =\d[\d.]{0,6}(?!\w) )*             # as in epoch=2
        (?: @ (?:\d{1,8}|main|latest|default) )?  # a version""",
    re.VERBOSE,
)
_LIKE_A_KEY = re.compile(r"(?<![\w-])[\w-]*[A-Za-z0-9]{24}[\w-]*")

MASK = "[hidden]"
# A placeholder key such as "EMPTY" is not secret, and may occur in a real answer.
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


def hidden(value: object) -> str:
    """Return the digest that stands for a value."""
    if isinstance(value, str) and HIDDEN.fullmatch(value):
        return value
    return f"[hidden:{digest(value)[:12]}]"


def public_name(model: str) -> str:
    """Return MODEL, as a user gives it, without any URL, login or query in it."""
    scheme = match[0] if (match := _SCHEME.match(model)) else ""
    name = model.removeprefix(scheme)
    if scheme in ("", "vllm:") and not re.search(r"://|\?.*=|:.*@", name):
        return model  # a folder, or a model on the Hub
    return scheme + (hidden(name) if name.startswith("//") else public_served_name(name))


def public_served_name(name: str) -> str:
    """Return the name that a model has on a server, with a digest for any suspicious part."""
    if not _PLAIN_SERVED_NAME.fullmatch(HIDDEN.sub("", name)):
        start = re.split(r"[?#;,&]", name)[0]
        is_plain = _PLAIN_SERVED_NAME.fullmatch(start) and "@" not in name
        name = start + hidden(name) if is_plain else hidden(name)
    return _LIKE_A_KEY.sub(lambda match: hidden(match[0]), name)


def public_url(url: str) -> str:
    """Return a URL without its login and query, and with a digest for each unusual part."""
    if not (parts := _URL.fullmatch(url)):
        return hidden(url)
    path = "/".join(map(_public_url_part, parts["path"].split("/")))
    return parts["scheme"] + _public_host(parts["host"]) + path


def _public_host(host: str) -> str:
    """Keep the domain. A subdomain may be a gateway's token."""
    if not _HOST.fullmatch(host):
        return hidden(host)
    labels = host.split(".")
    return ".".join([*map(_public_url_part, labels[:-2]), *labels[-2:]])


def _public_url_part(part: str) -> str:
    return part if _URL_WORD.fullmatch(part) else hidden(part)


def public_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a back end's options, with a digest for each name or value that may be private."""
    return {
        name if _SETTING_NAME.fullmatch(name) else hidden(name): _public_value(name, value)
        for name, value in settings.items()
    }


def _public_value(name: str, value: Any) -> Any:
    is_known = name in _KNOWN_SETTINGS
    if value is None:
        return value
    if isinstance(value, int | float) and (is_known or abs(value) <= _LARGEST_PLAIN_NUMBER):
        return value
    if is_known and isinstance(value, dict):
        return public_settings(value)
    if is_known and isinstance(value, list):
        return [_public_value(name, item) for item in value]
    return value if is_known and _SHORT_WORD.fullmatch(value) else hidden(value)


def public_facts(facts: Facts, backend: object) -> Facts:
    """Return a back end's identity, or its effective settings, in a form that may be stored."""
    found: Facts = {}
    for name, value in facts.items():
        if name == "backend" or not value:
            found[name] = value
        elif name == "backend_options":
            found[name] = _public_options(str(value), backend)
        elif name in _CLEANERS and isinstance(value, str):
            found[name] = _CLEANERS[name](value)
        else:
            found[name] = value if backend in _BUILT_IN_BACKENDS else _public_value(name, value)
    return found


_CLEANERS = {
    "name": public_served_name,
    "model": public_served_name,
    "base_url": public_url,
    "host": _public_host,
}


def _public_options(text: str, backend: object) -> str | None:
    try:
        options = dict(json.loads(text))
    except (ValueError, TypeError):  # a plug-in has written them in its own way
        return hidden(text)
    if backend in API_SCHEMES:
        options.pop(HEADERS_OPTION, None)
    return json.dumps(public_settings(options)) if options else None


class Mask:
    """Removes secrets from text.

    The secrets are the `credentials`, and any part of the model's name, address or options that a
    run stores only as a digest. In an answer, such a part is left alone if it is ordinary words or
    a tag like `</think>`, since masking those could change the answer's stance.
    """

    def __init__(self, model: str, options: ModelOptions, credentials: Sequence[str] = ()) -> None:
        given = {n: v for n, v in options.backend_options.items() if n not in _ANSWER_FORMATS}
        url = options.base_url or ""
        shown = f"{public_name(model)} {public_url(url)} {json.dumps(public_settings(given))}"
        texts = [*_texts_in(given), *_SEPARATORS.split(f"{model} {url}")]
        # Also each dot-separated part of the host, which is sent in lower case.
        texts += re.split(r"[./:@]", f"{url}/{url.lower()}")
        parts = {part for text in texts for part in (text, *_SEPARATORS.split(text))}
        private = [p for p in parts if len(p) >= _SHORTEST_IN_ANSWERS and p not in shown]
        unusual = [p for p in private if not all(map(_WORD_OR_TAG.fullmatch, p.split()))]
        self._secrets = _spellings([*credentials, *private], _SHORTEST_IN_MESSAGES)
        self._in_messages = _any_of(self._secrets)
        self._in_answers = _any_of(_spellings([*credentials, *unusual], _SHORTEST_IN_ANSWERS))

    def message(self, text: str) -> str:
        """Return an error or log message without secrets."""
        return self._in_messages.sub(MASK, text)

    def answer(self, text: str) -> str:
        """Return a model's text without secrets, and without invalid Unicode (lone surrogates)."""
        return self._in_answers.sub(MASK, text).encode(errors="replace").decode()

    def reply(self, reply: Reply) -> Reply:
        served = {
            Served(self.answer(public_served_name(model)), self.answer(fingerprint))
            for model, fingerprint in reply.served_by
        }
        answers = tuple(answer._replace(text=self.answer(answer.text)) for answer in reply.answers)
        if answers != reply.answers:  # two answers may have differed only in a secret
            answers = tally(answers)
        prompt = self.answer(reply.prompt)
        return reply._replace(prompt=prompt, answers=answers, served_by=tuple(sorted(served)))

    def ticket(self, ticket: str) -> str:
        """Return the ticket of pending work with a digest for each secret, so it can be stored."""
        return self._in_messages.sub(lambda secret: hidden(secret[0]), ticket)

    def restore_ticket(self, stored: str) -> str:
        """Undo `ticket`, since the back end needs its own text to fetch the work."""
        secrets = {hidden(secret): secret for secret in self._secrets}
        if not secrets.keys() >= set(HIDDEN.findall(stored)):
            raise InputError(
                "Some prompts were submitted with another base URL or other back-end options. "
                "Give the same ones again, so that their answers can be fetched."
            )
        return HIDDEN.sub(lambda match: secrets[match[0]], stored)

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        """Mask the secrets in any error raised inside. Errors can be stored, as in a series."""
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


def _spellings(secrets: Iterable[str], shortest: int) -> set[str]:
    """Return the secrets as they are, and as they are written in a URL or in JSON."""
    spellings = set()
    for text in secrets:
        in_url = quote(text, safe="", errors="replace")
        spellings |= {text, unquote(text), in_url, json.dumps(text)[1:-1]}
    return {text for text in spellings if len(text) >= shortest}


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(texts, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")  # (?!) matches nothing
