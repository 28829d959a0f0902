#!/usr/bin/env bash
# Starts one node of a Ray cluster, with its reports and its questions to the cloud off. It runs until it is ended.
#
#   runner/ray/node.sh HEAD_IP OWN_IP [options of ray start]      The head gives its own address twice.
#
# Every node needs the same token: `ray get-auth-token --generate` writes one to a shared home.
set -euo pipefail
head=${1:?the address of the head} own=${2:?the address of this node}
shift 2
role=(--address="$head:${RAY_PORT:-6379}")
if [[ $head == "$own" ]]; then
  role=(--head --port="${RAY_PORT:-6379}" --include-dashboard=false)
  export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0  # or it would look for its address by a route to the internet
fi

# Ray asks the cloud's metadata addresses where it is, unless a file in its home says. Models stay where they are.
cache=${XDG_CACHE_HOME:-$HOME/.cache}
export XDG_CACHE_HOME=$cache PYTHONUSERBASE=${PYTHONUSERBASE:-$HOME/.local}
[[ -n ${RAY_AUTH_TOKEN:-} ]] || export RAY_AUTH_TOKEN_PATH=${RAY_AUTH_TOKEN_PATH:-$HOME/.ray/auth_token}
HOME=$(mktemp -d)
echo "provider: {type: local}" > "$HOME/ray_bootstrap_config.yaml"
export HOME RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_AUTO_CONNECT=0
exec ray start "${role[@]}" --node-ip-address="$own" --disable-usage-stats --block \
  --object-store-memory=2000000000 "$@"
