"""Download files from a pinned commit into the cache, and check their SHA-256."""

import hashlib
import logging
import os
import re
from pathlib import Path

from probvaa._util.errors import InputError, explain
from probvaa._util.files import home, sha256, write_file
from probvaa._util.frozen import Frozen

log = logging.getLogger(__name__)

CACHE_REMEDY = "Set PROBVAA_HOME to a writable folder."
_MAX_DOWNLOAD_BYTES = 16 * 2**20


class Pinned(Frozen):
    """Files of a repository at one commit."""

    url: str
    commit: str
    folder: str = ""
    """The repository's folder that holds the files."""
    sha256: dict[str, str | None]
    """By file. A file without a checksum is pinned by the commit alone."""


def cache_folder(name: str, pinned: Pinned) -> Path:
    return home() / name / pinned.commit


def absent_files(name: str, pinned: Pinned) -> list[str]:
    """Return the files that are not in the cache, or that have been altered there."""
    folder = cache_folder(name, pinned)
    return [
        file
        for file, checksum in pinned.sha256.items()
        if not (folder / file).is_file() or (checksum and sha256(folder / file) != checksum)
    ]


def fetch(name: str, pinned: Pinned, origin: str | Path | None = None) -> Path:
    """Return the cache's folder of a dataset's files, after fetching any that it lacks.

    `origin` is a folder or an address that holds the files. It defaults to the mirror that
    `PROBVAA_DATA_URL` names, and then to the repository at the pinned commit.
    """
    wanted = absent_files(name, pinned)
    if origin or wanted:
        # Files without a checksum are replaced together, so that two sources are never mixed.
        wanted += [file for file, checksum in pinned.sha256.items() if not checksum]
    origin = str(origin or _default_origin(name, pinned))
    contents = {file: _download(name, pinned, origin, file) for file in dict.fromkeys(wanted)}
    folder = cache_folder(name, pinned)
    for file, content in contents.items():
        write_file(folder / file, content, CACHE_REMEDY)
    return folder


def _default_origin(name: str, pinned: Pinned) -> str:
    if mirror := os.environ.get("PROBVAA_DATA_URL"):
        return mirror if name == "probvaa" else f"{mirror.rstrip('/')}/{name}"
    return f"{pinned.url}/{pinned.commit}/{pinned.folder}"


def _download(name: str, pinned: Pinned, origin: str, file: str) -> bytes:
    import http.client  # slow to import, and seldom needed
    import urllib.request

    log.info("Fetching %s of %s", file, name)
    remote = origin.startswith(("http://", "https://"))
    root = origin.rstrip("/") if remote else Path(origin).expanduser().resolve().as_uri()
    shown = re.sub(r"(?<=://)[^/]*@|\?.*", "", origin)  # without a login or a token
    if shown != origin and remote:
        raise InputError(
            f"The mirror {shown} cannot take a login or a query. Give a plain address."
        )
    try:
        with urllib.request.urlopen(f"{root}/{file}", timeout=60) as response:
            content = bytes(response.read(_MAX_DOWNLOAD_BYTES))
    except (OSError, ValueError, http.client.HTTPException) as error:
        doubt = "" if pinned.sha256[file] else f" Check that {name} exists."
        raise InputError(
            f"Cannot get {file} from {origin}: {explain(error)}.{doubt} With a copy of "
            f"{_described(pinned)} in DIR, run `probvaa data fetch {name} --from DIR`."
        ) from error
    if pinned.sha256[file] not in (None, hashlib.sha256(content).hexdigest()):
        raise InputError(
            f"{file} from {origin} fails its SHA-256 checksum. Use an unchanged copy of "
            f"{_described(pinned)}."
        )
    return content


def _described(pinned: Pinned) -> str:
    repository = "/".join(pinned.url.split("/")[-2:])
    folder = f"the folder {pinned.folder} of " if pinned.folder else ""
    return f"{folder}the GitHub repository {repository} at commit {pinned.commit}"
