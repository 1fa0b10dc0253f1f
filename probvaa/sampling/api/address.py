"""Where a server is, and the secrets that reach it but must reach nothing else."""

import base64
import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from probvaa.errors import InputError
from probvaa.sampling.masking import Mask
from probvaa.sampling.options import ModelOptions
from probvaa.sampling.public import HEADERS_OPTION, public_url

OPENAI = "https://api.openai.com/v1"
KEY, HEADERS = "OPENAI_API_KEY", "OPENAI_CUSTOM_HEADERS"
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+ *:[ -~]*", re.ASCII)
_SHORTEST_REAL_KEY = 16  # a placeholder such as "lmstudio" may well be part of a model's name


class Address:
    def __init__(self, name: str, options: ModelOptions) -> None:
        base_url = (options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI).strip()
        try:
            parts = urlsplit(base_url)
            # An @ further on means that a password holds a character which ends the host.
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
            if "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
        except ValueError:
            raise InputError(
                "The base URL must look like http://localhost:8000/v1, with any / ? # or @ in a "
                "password percent-encoded."
            ) from None
        self.host = parts.hostname
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        """Without password or query."""
        self.shown = public_url(self.url)
        """For files and messages."""
        self.query = dict(parse_qsl(parts.query))
        self.key = os.environ.get(KEY, "").strip()
        self.headers = _headers(options)
        credentials = [self.key, *self.query.values()]
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self.headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
            credentials.append(parts.password or parts.username)
        credentials += self.headers.get("authorization", "").split()[-1:]  # without "Bearer"
        if any(len(secret) >= _SHORTEST_REAL_KEY and secret in name for secret in credentials):
            raise InputError(
                "The model's name holds your key, and names are published. Leave the key out of it."
            )
        in_effect = options.backend_options | {HEADERS_OPTION: [*self.headers.values()]}
        given = options.model_copy(update={"base_url": base_url, "backend_options": in_effect})
        self.mask = Mask(f"openai:{name}", given, credentials)

    def check_key(self) -> None:
        if not (self.key or "authorization" in self.headers) and self.url == OPENAI:
            raise InputError(f"Set {KEY}, or give another server's address with --base-url.")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise InputError(f"{KEY} holds a space or a character that no key has. Set it again.")

    def message(self, text: str) -> str:
        """Return a server's or library's message as one harmless line."""
        words = "".join(c if c.isprintable() else " " for c in self.mask.message(text)).split()
        return " ".join(words)[:300].rstrip(".")


def _headers(options: ModelOptions) -> dict[str, str]:
    """Return the user's own headers, by their names in lower case.

    The SDK reads the variable too, but skips a malformed line in silence, and masks nothing.
    """
    lines = [line.strip() for line in os.environ.get(HEADERS, "").split("\n") if line.strip()]
    if not all(map(_HEADER.fullmatch, lines)):
        raise InputError(f"{HEADERS} must have one `Name: value` on each line, in ASCII. Fix it.")
    option = options.backend_options.get(HEADERS_OPTION, {})
    more = [f"{name}: {v}" for name, v in option.items()] if isinstance(option, dict) else [""]
    if not all(map(_HEADER.fullmatch, more)):
        raise InputError(f'Give {HEADERS_OPTION} in the form {{"Name": "value"}}, in ASCII.')
    pairs = (line.partition(":") for line in lines + more)
    return {name.strip().lower(): value.strip() for name, _, value in pairs}
