"""Kill commands at random moments, or fill the disk under them, and check that nothing is lost.

After each fault the same command runs again. All that was saved must still be there, and nothing
may be duplicated or half-written. The final files must equal those of an uninterrupted command,
apart from what was spent.

--disk takes a small file system of its own, as from `mount -t tmpfs -o size=4m tmpfs FOLDER`.
Without it, a limit on the size of files stands in for the full disk. That can only fail a file
that is larger than all those written before it.

A `run` that is to be killed is a new process. Any other is forked, with its libraries loaded.
"""

import contextlib
import itertools
import json
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import argument_parser
from benchmarks.faults._recovery_commands import NAMES, Command, commands
from probvaa.cli import main as cli

SIGNALS = [signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT]
PAGE, LARGEST_DISK = 4096, 64 * 2**20
TEMPORARY_FILE = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp")
NOTES = ("usage.json", "backend.json")  # these change as a run goes on
SPENDING = re.compile(
    rb'"usage": ?{(?:[^{}]|{[^{}]*})*}|[\d,]+ requests used [\d,]+ input and [\d,]+ output'
    rb"|[\d,]+ requests and [\d,]+ tokens"
)
LAUNCH, LAST_ANSWER = "launch", "the last answer"

Files = dict[str, bytes]


class Outcome(NamedTuple):
    code: int
    stderr: str
    changed: dict[str, float]
    """When each file first changed, in seconds from the launch."""


class Trial:
    """One command, with its files at the start and after an uninterrupted run."""

    def __init__(self, command: Command, place: Path) -> None:
        self.command, self.out = command, place / "out"
        self.failures: list[str] = []
        self.asked_twice, self._journal_size = 0, None
        self.reset()
        self.initial = self.files()
        assert not (outcome := self.call()).code, outcome.stderr
        self.expected = self.files()
        self._journal_size = len(self.expected.get(command.journal, b"")) or None

    def reset(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        if self.command.start:
            shutil.copytree(self.command.start, self.out)
        self.command.server.answered.clear()

    def files(self) -> Files:
        paths = (path for path in self.out.rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(self.out)): path.read_bytes() for path in paths}

    def _write_times(self) -> dict[tuple[str, int], int]:
        """Return when each (name, inode) was written. A temporary file counts as its target."""
        found = {}
        with contextlib.suppress(FileNotFoundError):
            for path in self.out.rglob("*"):
                temporary, facts = TEMPORARY_FILE.fullmatch(path.name), path.stat()
                target = path.with_name(temporary[1]) if temporary else path
                name = str(target.relative_to(self.out))
                found[name, facts.st_ino] = facts.st_mtime_ns
                if name == self.command.journal and facts.st_size == self._journal_size:
                    found[LAST_ANSWER, 0] = facts.st_mtime_ns + 1
        return found

    def call(self, kill: tuple[str, float, int] | None = None, limit: int | None = None) -> Outcome:
        """Run the command. `kill` is (a file to wait for, a delay after it, a signal)."""
        before, began, changed = self._write_times(), time.monotonic(), {LAUNCH: 0.0}
        sys.stdout.flush()
        reading, writing = os.pipe()  # a log file would be cut short by the limit on sizes
        if not (pid := os.fork()):
            self._run_in_child(
                writing, new_process=bool(kill) and self.command.new_process, limit=limit
            )
        os.close(writing)
        while not (status := os.waitpid(pid, os.WNOHANG))[0]:
            now, state = time.monotonic() - began, self._write_times()
            for name, _ in sorted(state.keys() - before.keys(), key=state.__getitem__):
                changed.setdefault(name, now)
            if kill and now >= changed.get(kill[0], float("inf")) + kill[1]:
                os.kill(pid, kill[2])
                kill = None
            time.sleep(0.001)
        with os.fdopen(reading) as text:
            changed["exit"] = time.monotonic() - began
            return Outcome(os.waitstatus_to_exitcode(status[1]), text.read(), changed)

    def _run_in_child(self, stderr: int, new_process: bool, limit: int | None) -> None:
        code = 1
        try:
            os.chdir(self.out.parent)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(stderr, 2)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if limit is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            if new_process:
                os.execv(sys.executable, [sys.executable, "-Pm", "probvaa", *self.command.words])
            cli(self.command.words)
        except SystemExit as end:
            code = int(end.code or 0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(code)

    def recover(self, fault: str) -> None:
        """Check what a fault has left, repeat the command, and check the end."""
        left, journal, server = self.files(), self.command.journal, self.command.server
        saved, cut = _lines(content := left.pop(journal, b"")), content.rpartition(b"\n")[2]
        found = [f"{name} is half-written" for name in left if not self._is_whole(name, left[name])]
        found += [f"{name} is gone" for name in self.initial.keys() - left.keys() - {journal}]
        earlier = _drawn(server.answered)
        server.answered.clear()
        if (outcome := self.call()).code:
            found.append(f"the same command exits with {outcome.code}: {outcome.stderr[-500:]}")
        end = self.files()
        lines = _lines(end.pop(journal, b""))
        if cut not in end.pop(f"{journal}.damaged", b"") and cut not in lines:
            found.append("a line that was cut short is not kept")
        for name in [name for name in end if name.endswith(".jsonl.damaged")]:  # a second journal's
            if left[name.removesuffix(".damaged")].rpartition(b"\n")[2] not in end.pop(name):
                found.append(f"{name} lacks the line that was cut short")
        if _saved(saved) - _saved(lines):
            found.append("saved answers are lost")
        expected = _lines(self.expected.get(journal, b""))
        if sorted(map(_comparable, lines)) != sorted(map(_comparable, expected)):
            found.append("the answers are not those of an uninterrupted command")
        if end.keys() != self.expected.keys() - {journal}:
            found.append(f"it ends with the files {sorted(end)}")
        if record := end.get(str(Path(journal).with_name("usage.json"))):
            paid = sum((json.loads(line).get("usage") or {}).get("requests", 0) for line in lines)
            if json.loads(record)["spending"]["direct"]["requests"] < paid:
                found.append("the record of spending lacks some stored answers")
        found += [f"{name} differs" for name in end if not self._is_whole(name, end[name], True)]
        # The first request is the handshake's, which every start makes with the same prompt.
        handshake, again = _drawn(server.answered[:1]), _drawn(server.answered)
        before, after = _samples(saved), _samples(lines)
        prompts = after.keys() - handshake.keys()
        if any(before[p] and before[p] + again[p] > after[p] for p in prompts):
            found.append("saved samples were asked again")
        self.asked_twice += sum(again[p] > 0 and earlier[p] > before[p] for p in prompts)
        self.failures += [f"{fault}: {problem}" for problem in found]

    def _is_whole(self, name: str, content: bytes, final: bool = False) -> bool:
        """Before the command has finished, a file may also be its initial version."""
        if name.endswith(".jsonl") and not final and self.expected[name].startswith(content):
            return True  # a second journal, as of a judge
        if Path(name).name in NOTES:
            return content.rstrip().endswith(b"}") and content.count(b"{") == content.count(b"}")
        versions = [self.expected.get(name), None if final else self.initial.get(name)]
        return _comparable(content) in (_comparable(version) for version in versions if version)


def _comparable(content: bytes) -> bytes:
    return SPENDING.sub(b"", re.sub(rb"\d{4}-\d\d-\d\d([T ][\d:]+)?", b"", content))


def _lines(journal: bytes) -> list[bytes]:
    """Return the complete lines, except those in which an expansion notes a table it wrote."""
    return [line for line in journal.split(b"\n")[:-1] if not line.endswith(b'.csv"]')]


def _saved(lines: list[bytes]) -> Counter[object]:
    """Count a run's single answers, since it joins a prompt's lines. Count other lines whole."""
    found: Counter[object] = Counter()
    for line in lines:
        if b'"answers":' not in line:
            found[line] += 1
            continue
        reply = json.loads(line)
        for answer in reply["answers"]:
            found[reply["prompt"], answer["response"]] += answer["count"]
    return found


def _samples(lines: list[bytes]) -> Counter[str]:
    """Count the stored samples of each prompt."""
    found: Counter[str] = Counter()
    for reply in (json.loads(line) for line in lines if b'"prompt":' in line):
        found[reply["prompt"]] += sum(a["count"] for a in reply.get("answers") or reply["texts"])
    return found


def _drawn(requests: list[dict[str, Any]]) -> Counter[str]:
    """Count the samples that the server gave for each prompt."""
    found: Counter[str] = Counter()
    for body in requests:
        found[json.dumps(body["messages"], ensure_ascii=False)] += body.get("n", 1)
    return found


def kill(trial: Trial, draw: random.Random) -> Counter[str]:
    """Kill the command after each of its writes in turn, at once or at a random later time."""
    trial.reset()
    timeline = trial.call((LAUNCH, float("inf"), 0)).changed
    gaps = list(itertools.pairwise(timeline.items()))
    landed: Counter[str] = Counter()
    for (name, start), (_, end) in itertools.islice(itertools.cycle(gaps), 500):
        if landed.total() == trial.command.kills:
            return landed
        at_once = name != LAUNCH and draw.random() < 0.25
        delay, number = draw.uniform(0, end - start), draw.choice(SIGNALS)
        if at_once:
            delay = 0
        trial.reset()
        outcome = trial.call((name, delay, number))
        if outcome.code:  # with 0, it finished before the signal
            fault = f"{number.name} {delay:.3f} s after {name}"
            if outcome.code not in (-number, 128 + number):
                trial.failures.append(f"{fault}: exit code {outcome.code}: {outcome.stderr[-500:]}")
            landed[f"{number.name} after {list(outcome.changed)[-2]}"] += 1
            trial.recover(fault)
    raise RuntimeError("The command ends before the signals reach it.")


def fill(trial: Trial, disk: Path | None) -> Counter[str]:
    """Leave more and more free space, until the command succeeds. Count the files that failed."""
    failed = {0: _with_free_pages(trial, disk, 0)}
    while failed[last := max(failed)] and last * PAGE < LARGEST_DISK:
        more = last + 1 + last // 2
        failed[more] = _with_free_pages(trial, disk, more)
    # Where two sizes fail at different files, bisect to find any file that is written between.
    while steps := [
        (low + high) // 2
        for low, high in itertools.pairwise(sorted(failed))
        if high - low > 1 and failed[high] != failed[low]
    ]:
        failed |= {pages: _with_free_pages(trial, disk, pages) for pages in steps}
    return Counter(filter(None, failed.values()))


def _with_free_pages(trial: Trial, disk: Path | None, pages: int) -> str:
    """Run the command, and return the name of the file that did not fit, if any."""
    trial.reset()
    if disk:
        (disk / "ballast").write_bytes(bytes(max(0, shutil.disk_usage(disk).free - pages * PAGE)))
    outcome = trial.call(limit=None if disk else pages * PAGE)
    if disk:
        (disk / "ballast").unlink()
    message = re.search(
        r"(\S+): (No space left|File too large)|(scores.json) was not", outcome.stderr
    )
    if not (outcome.code or message):
        return ""
    if outcome.code != trial.command.code_when_full or not message or "Traceback" in outcome.stderr:
        trial.failures.append(f"{pages} pages: exit code {outcome.code}: {outcome.stderr[-500:]}")
    trial.recover(f"{pages} pages")
    return Path(message[1] or message[3]).name if message else "unnamed"


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("fault", choices=["kill", "fill"])
    parser.add_argument("names", nargs="*", metavar="COMMAND", help=", ".join(NAMES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--disk", type=lambda name: Path(name).resolve(), metavar="FOLDER")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no command {min(unknown)}")
    if options.disk and shutil.disk_usage(options.disk).total > LARGEST_DISK:
        parser.error("--disk gets filled completely, so give a file system of at most 64 MB")
    faults = failures = 0
    with contextlib.ExitStack() as stack:
        scratch, place = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
            for parent in (None, options.disk)
        )
        for name, command in commands(scratch, options.names or NAMES):
            if options.fault == "kill" and not command.kills:
                continue
            trial, draw = Trial(command, place), random.Random(f"{options.seed} {name}")
            if options.fault == "kill":
                hits = kill(trial, draw)
            else:
                hits = fill(trial, place if options.disk else None)
            print(f"{name}: {hits.total()} faults, {len(trial.failures)} failed checks")
            if trial.asked_twice:
                print(f"  {trial.asked_twice} prompts that were under way were asked again")
            for what, count in sorted(hits.items()):
                print(f"  {count:>3}  {what}")
            for failure in trial.failures:
                print(f"  FAILED {failure}")
            faults, failures = faults + hits.total(), failures + len(trial.failures)
    print(f"In all: {faults} faults, {failures} failed checks")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
