#!/usr/bin/env bash
# Samples one run as a Slurm array, one GPU a shard, and merges the shards once all have finished:
#
#     runners/slurm_array.sh SHARDS MODEL OUT [options of probvaa run]
#
# OUT must be on a file system that all nodes share. The same command resumes whatever is left.
# sbatch takes the partition, account and time limit from SBATCH_PARTITION, SBATCH_ACCOUNT and
# SBATCH_TIMELIMIT. Set GPUS for more than one GPU a shard.
set -euo pipefail

case ${1-} in
--sample)
    shards=$2 model=$3 out=$4
    shift 4
    number=$SLURM_ARRAY_TASK_ID
    exec probvaa run --shard "$number/$shards" --out "$out/shard-$number" "$@" -- "$model"
    ;;
--merge)
    exec probvaa merge --out "$2/run" -- "$2"/shard-*/
    ;;
esac

usage="usage: slurm_array.sh SHARDS MODEL OUT [options of probvaa run]"
shards=${1:?$usage} out=${3:?$usage}
mkdir -p "$out/logs"
array=$(sbatch --parsable --job-name probvaa --array "1-$shards" --requeue --nodes 1 \
    --gpus "${GPUS:-1}" --cpus-per-task 4 --output "$out/logs/shard-%a.log" "$0" --sample "$@")
# After any end, so that the merge's log names the shards that failed.
sbatch --job-name probvaa-merge --dependency "afterany:${array%%;*}" \
    --output "$out/logs/merge.log" "$0" --merge "$out"
