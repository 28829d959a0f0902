#!/usr/bin/env bash
#SBATCH --job-name=shotwright-ray
#SBATCH --nodes=4
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=48:00:00
#SBATCH --no-kill
# Starts Ray on the nodes of one Slurm job, and runs a graph on it. From the checkout's root:
#
#   sbatch runner/ray/cluster.sbatch GRAPH [options of shotwright run]
set -euo pipefail
address_of() { getent ahostsv4 "$1" | awk '{ print $1; exit }'; }
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=$(address_of "${nodes[0]}")
export RAY_ADDRESS=$head:${RAY_PORT:-6379} RAY_USAGE_STATS_ENABLED=0
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')  # for this job alone
export RAY_AUTH_TOKEN

wait_for_nodes() {
  for _ in $(seq 120); do
    (($(ray status 2> /dev/null | sed -n '/^Active:/,/^Pending:/p' | grep -c node_) >= $1)) && return
    sleep 5
  done
  echo "Ray did not start on $1 nodes." >&2
  exit 1
}

for node in "${nodes[@]}"; do
  srun --nodes=1 --ntasks=1 --nodelist="$node" --overlap runner/ray/node.sh "$head" "$(address_of "$node")" &
  [[ $node != "${nodes[0]}" ]] || wait_for_nodes 1
done
wait_for_nodes "${#nodes[@]}"
shotwright run "$@" --ray "$RAY_ADDRESS"
