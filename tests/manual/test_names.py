"""Whatever the running text names or links to must exist."""

import pkgutil
import re
from pathlib import Path

import click
import pytest
from manual.pages import PAGES, ROOT, Page, anchors_of, file_of

from probvaa.cli import main


def options_of(command):
    own = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    return own.union(["--help"], *map(options_of, getattr(command, "commands", {}).values()))


def fault_of(span):
    """Return what is wrong with a piece of inline code, if it names something of ours."""
    first, *_ = words = span.split()
    if re.match(r"(benchmarks|tests|runners|prompts|datasets|docs)/|probvaa/.*(py|/)$", first):
        return None if any(ROOT.glob(first)) else "no such file"
    if name := re.match(r"probvaa(?!\.(toml|csv|backends|commands|sections)$)(\.\w+)+", first):
        try:
            pkgutil.resolve_name(name[0])
        except (AttributeError, ImportError):
            return "no such name"
        return None
    if span.startswith("python -m benchmarks."):
        return fault_of(file_of(words[2]))
    if first == "python":
        return fault_of(" ".join(words[1:]))
    if first not in ("probvaa", *main.commands) and not first.startswith("--"):
        return None
    command = main
    for word in words[first == "probvaa" :]:
        if isinstance(command, click.Group) and re.fullmatch("[a-z2]+", word):
            if (command := command.commands.get(word)) is None:
                return "no such command"
        else:
            break
    named = {word.partition("=")[0] for word in words if word.startswith("--")}
    return None if named <= options_of(command) else "no such option"


@pytest.mark.parametrize(
    ("span", "fault"),
    [
        ("probvaa votes compass RUN --country de", None),
        ("probvaa votes campass", "no such command"),
        ("score RUN --country de", "no such option"),
        ("--top-k 5", "no such option"),
        ("probvaa.gating.walk(a)", "no such name"),
        ("python docs/none.py", "no such file"),
        ("python -m benchmarks.speed.none", "no such file"),
        ("python -m benchmarks.speed.sampler 360M", None),
    ],
)
def test_a_wrong_name_is_noticed(span, fault):
    assert fault_of(span) == fault


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_the_commands_options_names_and_files_in_the_text_exist(page):
    # A page may also explain the options of a benchmark that it shows.
    scripts = map(file_of, re.findall(r"-m (benchmarks[\w.]+)", page.path.read_text("utf-8")))
    theirs = "".join(path.read_text() for path in map(ROOT.joinpath, scripts) if path.exists())
    ours = [
        span
        for span in page.spans
        if not re.search(rf'"(?=--){re.escape(span.split()[0])}"', theirs)
    ]
    assert {span: fault for span in ours if (fault := fault_of(span))} == {}


@pytest.mark.parametrize("page", [*PAGES, Page(ROOT / "CHANGELOG.md")], ids=str)
def test_links_lead_somewhere(page):
    def works(link):
        file, _, anchor = link.partition("#")
        path = (page.path.parent / file).resolve() if file else page.path
        return path.exists() and (not anchor or anchor in anchors_of(path))

    assert [link for link in page.links if "://" not in link and not works(link)] == []


def test_every_page_and_image_is_linked_to():
    readme, *_ = PAGES
    assert {path.name for path in ROOT.glob("docs/*.md")} <= {Path(a).name for a in readme.links}
    shown = {Path(link).name for page in PAGES for link in page.links}
    assert {path.name for path in ROOT.glob("docs/images/*")} <= shown
