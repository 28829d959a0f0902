#!/usr/bin/env bash
#SBATCH --job-name=shotwright-next
#SBATCH --cpus-per-task=4
#SBATCH --mem=64G
#SBATCH --time=24:00:00
# After an array: queues another, for the next phase or for shards that were cut short, or else writes the dataset.
set -euo pipefail
shards=$1 output=$2
shift 2
if [[ $(shotwright status "$output" --json) == '{"next":"merge"'* ]]; then
  exec shotwright run "$@" --output "$output"
fi
if ((SHOTWRIGHT_ROUND >= ${SHOTWRIGHT_MAX_ROUNDS:-10})); then
  shotwright status "$output"
  echo "Unfinished after $SHOTWRIGHT_ROUND rounds. Run submit.sh again to go on." >&2
  exit 1
fi
exec "$SHOTWRIGHT_SLURM/submit.sh" "$shards" "$output" "$@"
