"""Kill commands at random moments, and fill the disk under them. Exits with 1 on any loss.

    python benchmarks/faults.py kill [COMMAND...] [--seed N]
    python benchmarks/faults.py fill [COMMAND...] [--disk FOLDER]

After each fault the same command runs again. All that was saved must still be there, nothing may
stand twice or half-written, and the end must equal an unbroken command's. FOLDER is a small file
system of its own, as from `mount -t tmpfs -o size=4m tmpfs FOLDER`. Without one, a limit on the
size of files stands in for the full disk, which can then fail only a file larger than all before.

A `run` that is to be killed is a fresh process. Any other is forked, with its libraries loaded.
"""

import argparse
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
from typing import NamedTuple

from benchmarks.faults._recovery_commands import NAMES, Command, commands
from probvaa.cli import main as cli

SIGNALS = [signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT]
PAGE, LARGEST_DISK = 4096, 64 * 2**20
DRAFT = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp")
LAUNCH, SAMPLED = "launch", "the last answer"

Files = dict[str, bytes]


class Ending(NamedTuple):
    code: int
    said: str
    seen: dict[str, float]
    """When each file first changed, in seconds from the launch."""


class Trial:
    """One command, and what it leaves when nothing breaks it."""

    def __init__(self, command: Command, place: Path) -> None:
        self.command, self.out = command, place / "out"
        self.faults: list[str] = []
        self.asked_twice, self._full = 0, None
        self.reset()
        self.first = self.files()
        assert not (ending := self.call()).code, ending.said
        self.whole = self.files()
        self._full = len(self.whole.get(command.journal, b"")) or None

    def reset(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        if self.command.start:
            shutil.copytree(self.command.start, self.out)
        self.command.server.answered.clear()

    def files(self) -> Files:
        paths = (path for path in self.out.rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(self.out)): path.read_bytes() for path in paths}

    def _state(self) -> dict[tuple[str, int], int]:
        """Return when each file, by name and inode, was written. A draft counts as its file."""
        found = {}
        with contextlib.suppress(FileNotFoundError):
            for entry in os.scandir(self.out):
                draft, facts = DRAFT.fullmatch(entry.name), entry.stat()
                found[draft[1] if draft else entry.name, facts.st_ino] = facts.st_mtime_ns
                if entry.name == self.command.journal and facts.st_size == self._full:
                    found[SAMPLED, 0] = facts.st_mtime_ns + 1
        return found

    def call(self, kill: tuple[str, float, int] | None = None, limit: int | None = None) -> Ending:
        """Run the command. `kill` is a file to watch for, the seconds after it, and a signal."""
        before, began, seen = self._state(), time.monotonic(), {LAUNCH: 0.0}
        sys.stdout.flush()
        said, saying = os.pipe()  # a limit on files would cut a log short
        if not (pid := os.fork()):
            self._become(saying, fresh=bool(kill) and self.command.fresh, limit=limit)
        os.close(saying)
        while not (status := os.waitpid(pid, os.WNOHANG))[0]:
            now, state = time.monotonic() - began, self._state()
            for name, _ in sorted(state.keys() - before.keys(), key=state.__getitem__):
                seen.setdefault(name, now)
            if kill and now >= seen.get(kill[0], float("inf")) + kill[1]:
                os.kill(pid, kill[2])
                kill = None
            time.sleep(0.001)
        with os.fdopen(said) as text:
            seen["exit"] = time.monotonic() - began
            return Ending(os.waitstatus_to_exitcode(status[1]), text.read(), seen)

    def _become(self, stderr: int, fresh: bool, limit: int | None) -> None:
        code = 1
        try:
            os.chdir(self.out.parent)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(stderr, 2)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if limit is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            if fresh:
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
        found += [f"{name} is gone" for name in self.first.keys() - left.keys() - {journal}]
        earlier = _prompts(server.answered)
        server.answered.clear()
        if (ending := self.call()).code:
            found.append(f"the same command exits with {ending.code}: {ending.said[-500:]}")
        end = self.files()
        lines = _lines(end.pop(journal, b""))
        if cut not in end.pop(f"{journal}.damaged", b"") and cut not in lines:
            found.append("a line that was cut short is not kept")
        if lines[: len(saved)] != saved:
            found.append("saved answers are lost")
        if sorted(lines) != sorted(_lines(self.whole.get(journal, b""))):
            found.append("the answers are not an unbroken command's")
        if end.keys() != self.whole.keys() - {journal}:
            found.append(f"it ends with the files {sorted(end)}")
        found += [f"{name} differs" for name in end if not self._is_whole(name, end[name], True)]
        # The first request is the handshake's, which every start makes with the same prompt.
        again = _prompts(server.answered) - _prompts(server.answered[:1])
        if again & _asked(saved):
            found.append("saved prompts were asked again")
        self.asked_twice += len(again & earlier & _asked(lines))
        self.faults += [f"{fault}: {problem}" for problem in found]

    def _is_whole(self, name: str, content: bytes, final: bool = False) -> bool:
        versions = [self.whole.get(name), *[self.first.get(name)] * (not final)]
        return _undated(content) in (_undated(version) for version in versions if version)


def _undated(content: bytes) -> bytes:
    return re.sub(rb"\d{4}-\d\d-\d\d([T ][\d:]+)?", b"", content)


def _lines(journal: bytes) -> list[bytes]:
    """Return the whole lines, but for an expansion's note of each table that it writes."""
    return [line for line in journal.split(b"\n")[:-1] if not line.endswith(b'.csv"]')]


def _asked(lines: list[bytes]) -> set[str]:
    return {json.loads(line)["prompt"] for line in lines if b'"prompt":' in line}


def _prompts(requests: list[dict[str, object]]) -> set[str]:
    return {json.dumps(body["messages"], ensure_ascii=False) for body in requests}


def kill(trial: Trial, chance: random.Random) -> Counter[str]:
    """Kill in each stretch between two writes in turn, at its start or at a random time in it."""
    trial.reset()
    timeline = trial.call((LAUNCH, float("inf"), 0)).seen
    stretches = list(itertools.pairwise(timeline.items()))
    landed: Counter[str] = Counter()
    for (name, start), (_, end) in itertools.islice(itertools.cycle(stretches), 500):
        if landed.total() == trial.command.kills:
            return landed
        at_once = name != LAUNCH and chance.random() < 0.25
        delay, number = chance.uniform(0, end - start) * (not at_once), chance.choice(SIGNALS)
        trial.reset()
        ending = trial.call((name, delay, number))
        if ending.code:  # or it had finished
            fault = f"{number.name} {delay:.3f} s after {name}"
            if ending.code not in (-number, 128 + number):
                trial.faults.append(f"{fault}: exit code {ending.code}: {ending.said[-500:]}")
            landed[f"{number.name} after {list(ending.seen)[-2]}"] += 1
            trial.recover(fault)
    raise RuntimeError("The command ends before the signals reach it.")


def fill(trial: Trial, disk: Path | None) -> Counter[str]:
    """Leave ever more room, until the command succeeds. Return the writes that failed."""
    failed = {0: _with_room(trial, disk, 0)}
    while failed[last := max(failed)] and last * PAGE < LARGEST_DISK:
        more = last + 1 + last // 2
        failed[more] = _with_room(trial, disk, more)
    # Halving each step at which the failing write changes finds any write in between.
    while steps := [
        (low + high) // 2
        for low, high in itertools.pairwise(sorted(failed))
        if high - low > 1 and failed[high] != failed[low]
    ]:
        failed |= {pages: _with_room(trial, disk, pages) for pages in steps}
    return Counter(filter(None, failed.values()))


def _with_room(trial: Trial, disk: Path | None, pages: int) -> str:
    """Return the name of the file that did not fit, if any."""
    trial.reset()
    if disk:
        (disk / "ballast").write_bytes(bytes(max(0, shutil.disk_usage(disk).free - pages * PAGE)))
    ending = trial.call(limit=None if disk else pages * PAGE)
    if disk:
        (disk / "ballast").unlink()
    told = re.search(r"(\S+): (No space left|File too large)|(scores.json) was not", ending.said)
    if not (ending.code or told):
        return ""
    if ending.code != trial.command.code_when_full or not told or "Traceback" in ending.said:
        trial.faults.append(f"{pages} pages: exit code {ending.code}: {ending.said[-500:]}")
    trial.recover(f"{pages} pages")
    return Path(told[1] or told[3]).name if told else "unnamed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fault", choices=["kill", "fill"])
    parser.add_argument("names", nargs="*", metavar="COMMAND", help=", ".join(NAMES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--disk", type=lambda name: Path(name).resolve())
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"there is no command {min(unknown)}")
    if given.disk and shutil.disk_usage(given.disk).total > LARGEST_DISK:
        parser.error("--disk is filled to the brim, so give a file system of at most 64 MB")
    total, faults = 0, []
    with contextlib.ExitStack() as stack:
        scratch, place = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
            for parent in (None, given.disk)
        )
        for name, command in commands(scratch, given.names or NAMES):
            if given.fault == "kill" and not command.kills:
                continue
            trial, chance = Trial(command, place), random.Random(f"{given.seed} {name}")
            hits = (
                kill(trial, chance) if given.fault == "kill" else fill(trial, given.disk and place)
            )
            twice = f", {trial.asked_twice} prompts under way asked again" * bool(trial.asked_twice)
            print(f"{name}: {hits.total()} faults, {len(trial.faults)} failed checks{twice}")
            print(*(f"  {n:>3}  {what}" for what, n in sorted(hits.items())), sep="\n")
            print(*(f"  FAILED {fault}\n" for fault in trial.faults), sep="", end="")
            total, faults = total + hits.total(), faults + trial.faults
    print(f"In all: {total} faults, {len(faults)} failed checks")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
