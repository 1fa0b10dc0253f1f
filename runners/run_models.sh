#!/usr/bin/env bash
# Scores a list of models unattended, one after another:
#
#     runners/run_models.sh models.txt OUT [options of probvaa run]
#
# models.txt has one model a line. Each gets a folder under OUT, with its summary beside it. A model
# that fails does not stop the rest, and running this again does only what is left.
set -uo pipefail
usage="usage: run_models.sh MODELS.txt OUT [options of probvaa run]"
list=${1:?$usage}
out=${2:?$usage}
shift 2
mkdir -p "$out" || exit 2

status=0
while read -r model <&3 || [ -n "$model" ]; do
    model=${model%$'\r'}
    case $model in "" | "#"*) continue ;; esac
    run=$out/${model//[\/:]/--}
    probvaa run --out "$run" "$@" -- "$model" >"$run.txt" || status=$?
    if [ "$status" = 130 ]; then break; fi
done 3<"$list" || exit 2
exit "$status"
