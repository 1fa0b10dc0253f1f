"""Runs real shell code, but serves its `probvaa` in this process, which has done the imports."""

import os
import socket
import subprocess

from click.testing import CliRunner

from probvaa.cli import main

# Sends its name and arguments, and is answered with an exit code and the output.
_RELAY = r"""
printf '%s\37' "${0##*/}" "$@" >&"$SOCKET"
printf '\0' >&"$SOCKET"
read -r -d '' code output <&"$SOCKET"
printf '%s\n' "$output"
exit "$code"
"""
_SCHEDULERS = {
    # Runs each job of an array at once, as Slurm would later.
    "sbatch": """
first=1 last=1
while [[ $1 == --* ]]; do
    case $1 in
    --array) first=${2%-*} last=${2#*-}; shift 2 ;;
    --parsable | --requeue) shift ;;
    *) shift 2 ;;
    esac
done
for ((i = first; i <= last; i++)); do SLURM_ARRAY_TASK_ID=$i "$@" >&2 || exit; done
echo "7;cluster"
""",
    "ray": '[ "$1 $2 $3 $5" = "job submit --address --" ] && shift 5 && exec "$@"',
}


def cli(*arguments):
    """Return the exit code and the output of a probvaa command."""
    done = CliRunner().invoke(main, arguments, prog_name="probvaa", catch_exceptions=False)
    print("$ probvaa", *arguments, f"\n{done.output}")  # which pytest shows on a failure
    return done.exit_code, done.stdout


def run_shell(command, tools, programs):
    """Run a command in the working folder, and return its exit code.

    `programs` maps names to functions like `cli`. `tools` is a folder for their stand-ins.
    """
    tools.mkdir(exist_ok=True)
    for name, text in (dict.fromkeys(programs, _RELAY) | _SCHEDULERS).items():
        (tools / name).write_text(f"#!/usr/bin/env bash\n{text}")
        (tools / name).chmod(0o755)
    ours, theirs = socket.socketpair()
    env = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "SOCKET": str(theirs.fileno())}
    with theirs:
        process = subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()])
    with process, ours, ours.makefile(encoding="utf-8", newline="") as requests:
        while request := "".join(iter(lambda: requests.read(1).strip("\0"), "")):
            name, *arguments = request.split("\x1f")[:-1]
            code, output = programs[name](*arguments)
            ours.sendall(f"{code} {output}\0".encode())
    return process.returncode
