#!/usr/bin/env bash
# Submits one run to a Ray cluster as a job, which goes on after this terminal has closed:
#
#     runners/ray_job.sh http://HEAD:8265 MODEL OUT [options of probvaa run]
#
# Every node needs probvaa with the ray extra and the model's. OUT is a folder on the head node; give
# it in full. The same command resumes a job that was stopped. `ray job` comes with ray[default].
set -euo pipefail
usage="usage: ray_job.sh DASHBOARD_URL MODEL OUT [options of probvaa run]"
address=${1:?$usage} model=${2:?$usage} out=${3:?$usage}
shift 3
# Ray quotes each word for the shell that runs the job.
exec ray job submit --address "$address" -- \
    probvaa run --ray auto --out "$out" --no-progress "$@" -- "$model"
