"""Where a server is, and the credentials that are sent to it."""

import base64
import os
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from probvaa._util.errors import InputError
from probvaa.sampling.api.hosts import look_up
from probvaa.sampling.backend import ModelOptions
from probvaa.sampling.credentials import HEADERS_OPTION, Mask, public_url

_HEADER_LINE = re.compile(r"[\w!#$%&'*+.^`|~-]+ *:[ -~]*", re.ASCII)
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
_SHORTEST_REAL_KEY = 16  # a placeholder such as "lmstudio" may well be part of a model's name


class _Defaults(NamedTuple):
    """A format's own service, and the environment variables that its SDK documents."""

    maker: str
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    key_prefixes: tuple[str, ...]
    """A key that starts with one of these is the maker's own."""
    headers_variable: str | None = None


_DEFAULTS = {
    "openai": _Defaults(
        maker="OpenAI",
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        key_prefixes=("sk-proj-", "sk-svcacct-", "sk-admin-"),
        headers_variable="OPENAI_CUSTOM_HEADERS",
    ),
    "anthropic": _Defaults(
        maker="Anthropic",
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
        key_prefixes=("sk-ant-",),
        headers_variable="ANTHROPIC_CUSTOM_HEADERS",
    ),
    "gemini": _Defaults(
        maker="Google",
        url="https://generativelanguage.googleapis.com",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        key_prefixes=("AIza",),
    ),
}


class Address:
    """Where a server is, and the credentials that are sent to it and to nothing else."""

    def __init__(self, scheme: str, name: str, options: ModelOptions) -> None:
        self.scheme, defaults = scheme, _DEFAULTS[scheme]
        base_url = (options.base_url or os.getenv(defaults.url_variable) or defaults.url).strip()
        try:
            parts = urlsplit(base_url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
            # An @ after the host means that the password has an unescaped /, ? or #.
            if "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
        except ValueError:
            raise InputError(
                "The base URL must look like http://localhost:8000/v1, with any / ? # or @ in a "
                "password percent-encoded."
            ) from None
        self.host = parts.hostname
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        """The base URL without its login and query."""
        self.shown = public_url(self.url)
        """The base URL as it may appear in files and messages."""
        self.query = dict(parse_qsl(parts.query))
        self.known = look_up(scheme, self.host, name, options.thinking)
        variables = (*self.known.key_variables, *defaults.key_variables)
        self.key_variable = next(filter(os.getenv, variables), variables[0])
        """The variable that holds the key, or else the one that should."""
        self.key = os.getenv(self.key_variable, "").strip()
        self.headers = _headers(defaults.headers_variable, options)
        credentials = [self.key, *self.query.values()]
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self.headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
            credentials.append(parts.password or parts.username)
        for header in KEY_HEADERS:
            credentials += self.headers.get(header, "").split()[-1:]  # without "Bearer"
        if any(len(secret) >= _SHORTEST_REAL_KEY and secret in name for secret in credentials):
            raise InputError(
                "The model's name holds your key, and the name appears in reports. "
                "Leave the key out of it."
            )
        in_effect = options.backend_options | {HEADERS_OPTION: [*self.headers.values()]}
        given = options.model_copy(update={"base_url": base_url, "backend_options": in_effect})
        self.mask = Mask(f"{scheme}:{name}", given, credentials)

    def check_key(self) -> None:
        defaults = _DEFAULTS[self.scheme]
        has_key = self.key or self.headers.keys() & KEY_HEADERS
        if not has_key and self.url == defaults.url:
            raise InputError(
                f"Set {self.key_variable}, or give another server's address with --base-url."
            )
        own = self.known.key_variables
        if own and self.key_variable not in own and self.key.startswith(defaults.key_prefixes):
            raise InputError(
                f"Set {own[0]}. The key in {self.key_variable} is {defaults.maker}'s, so it is not "
                f"sent to {self.host}."
            )
        if not re.fullmatch(r"[!-~]*", self.key):
            raise InputError(
                f"{self.key_variable} holds a space or another invalid character. Set it again."
            )

    def message(self, text: str) -> str:
        """Return a server's or library's message as one short line without credentials."""
        words = "".join(c if c.isprintable() else " " for c in self.mask.message(text)).split()
        return " ".join(words)[:300].rstrip(".")


def _headers(variable: str | None, options: ModelOptions) -> dict[str, str]:
    """Return the user's own headers, by their names in lower case.

    The SDK reads the variable too, but silently skips a malformed line, and masks nothing.
    """
    text = os.getenv(variable, "") if variable else ""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if not all(map(_HEADER_LINE.fullmatch, lines)):
        raise InputError(f"{variable} must have one `Name: value` on each line, in ASCII.")
    option = options.backend_options.get(HEADERS_OPTION, {})
    more = [f"{name}: {v}" for name, v in option.items()] if isinstance(option, dict) else [""]
    if not all(map(_HEADER_LINE.fullmatch, more)):
        raise InputError(f'Give {HEADERS_OPTION} in the form {{"Name": "value"}}, in ASCII.')
    pairs = (line.partition(":") for line in lines + more)
    return {name.strip().lower(): value.strip() for name, _, value in pairs}
