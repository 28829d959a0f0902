#!/usr/bin/env bash
# Builds a dataset with a Slurm job array, a round for each phase. Run it where `shotwright` is on the PATH.
#
#   runner/slurm/submit.sh SHARDS OUTPUT GRAPH [options of shotwright run]
#
# Set partitions, GPUs and time limits in the two .sbatch files.
set -euo pipefail
shards=${1:?the number of shards} output=${2:?the output folder}
shift 2
export SHOTWRIGHT_SLURM=${SHOTWRIGHT_SLURM:-$(cd "$(dirname "$0")" && pwd)}  # a job runs from a copy of its file
export SHOTWRIGHT_ROUND=$((${SHOTWRIGHT_ROUND:-0} + 1))

if ((SHOTWRIGHT_ROUND == 1)); then
  shotwright run "$@" --output "$output" --shard "0/$shards" --dry-run  # so that a mistake shows before it is queued
fi
array=$(sbatch --parsable --array="0-$((shards - 1))" "$SHOTWRIGHT_SLURM/shard.sbatch" "$shards" "$output" "$@")
# After any ending: a shard exits with 1 for a single bad file.
sbatch --dependency="afterany:${array%%;*}" "$SHOTWRIGHT_SLURM/next.sbatch" "$shards" "$output" "$@"
