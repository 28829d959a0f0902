#!/usr/bin/env bash
#SBATCH --job-name=shotwright-shard
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=128G
#SBATCH --time=24:00:00
# One share of the current phase. Queued by submit.sh.
set -euo pipefail
shards=$1 output=$2
shift 2
exec shotwright run "$@" --output "$output" --shard "$SLURM_ARRAY_TASK_ID/$shards"
