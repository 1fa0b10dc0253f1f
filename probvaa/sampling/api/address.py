"""Where a server is, and the secrets that reach it but must reach nothing else."""

import base64
import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from probvaa.errors import InputError

OPENAI = "https://api.openai.com/v1"
_KEY = "OPENAI_API_KEY"
# A placeholder key such as "EMPTY" is no secret, and may be part of an honest answer.
_SHORTEST_IN_ANSWERS = 8


class Address:
    def __init__(self, base_url: str | None) -> None:
        try:
            parts = urlsplit((base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI).strip())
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
        self.query = dict(parse_qsl(parts.query))
        self.key = os.environ.get(_KEY, "").strip()
        self.headers: dict[str, str] = {}
        secrets = [self.key, *self.query.values()]
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            basic = base64.b64encode(login.encode()).decode()
            self.headers["Authorization"] = f"Basic {basic}"
            password = parts.password or parts.username
            secrets += [basic, password, unquote(password)]
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)

    def check_key(self) -> None:
        if not self.key and self.url == OPENAI:
            raise InputError(f"Set {_KEY}, or give another server's address with --base-url.")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise InputError(f"{_KEY} holds a space or a character that no key has. Set it again.")

    def message(self, text: str) -> str:
        """Return a server's or library's message as one harmless line."""
        words = "".join(c if c.isprintable() else " " for c in self._hide(text, 3)).split()
        return " ".join(words)[:300].rstrip(".")

    def answer(self, text: str) -> str:
        """Return a server's text fit for storing: without secrets, or halves of characters."""
        return self._hide(text, _SHORTEST_IN_ANSWERS).encode(errors="replace").decode()

    def _hide(self, text: str, shortest: int) -> str:
        for secret in self._secrets:
            if len(secret) >= shortest:
                text = text.replace(secret, "[hidden]")
        return text
