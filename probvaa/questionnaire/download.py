"""Fetches the ProbVAA authors' files, which carry no licence to ship them."""

import functools
import hashlib
import logging
import os
from pathlib import Path

from probvaa.errors import InputError, explain
from probvaa.files import home, packaged, read_toml, sha256, write_file
from probvaa.frozen import Frozen

log = logging.getLogger(__name__)

_MAX_BYTES = 16 * 2**20


class Source(Frozen):
    """The content of `datasets/probvaa.toml`."""

    provenance: str
    url: str
    commit: str
    sha256: dict[str, str]
    expert_scores: dict[str, dict[str, float]]


@functools.cache
def source() -> Source:
    return Source(**read_toml(packaged("datasets", "probvaa.toml")))


def fetch_probvaa(origin: str | Path | None = None) -> Path:
    """Return the folder of ProbVAA's files, after fetching any that are absent or altered.

    `origin` is a folder or address laid out like the authors' repository. It defaults to
    `PROBVAA_DATA_URL`, and then to that repository at the pinned commit.
    """
    pinned = source()
    origin = str(origin or os.environ.get("PROBVAA_DATA_URL") or f"{pinned.url}/{pinned.commit}")
    folder = home() / "probvaa" / pinned.commit
    for name, checksum in pinned.sha256.items():
        path = folder / name
        if path.is_file() and sha256(path) == checksum:
            continue
        log.info("Fetching %s", name)
        content = _read(origin, name)
        if hashlib.sha256(content).hexdigest() != checksum:
            raise InputError(
                f"{name} from {origin} fails its SHA-256 checksum. "
                f"Use an unchanged copy of the authors' repository at commit {pinned.commit}."
            )
        write_file(path, content, "Set PROBVAA_HOME to a writable folder.")
    return folder


def _read(origin: str, name: str) -> bytes:
    import http.client  # slow to import, and seldom needed
    import urllib.request

    remote = origin.startswith(("http://", "https://"))
    root = origin.rstrip("/") if remote else Path(origin).expanduser().resolve().as_uri()
    try:
        with urllib.request.urlopen(f"{root}/{name}", timeout=60) as response:
            return bytes(response.read(_MAX_BYTES))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(
            f"Cannot get {name} from {origin}: {explain(error)}. With a copy of the authors' "
            "repository in DIR, run `probvaa data fetch probvaa --from DIR`."
        ) from error
