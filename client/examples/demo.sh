#!/usr/bin/env bash
# Starts a server on a temporary store, runs one experiment to its stop, and prints the report.
# Usage: demo.sh [FOLDER_OF_THE_PROGRAMS]
set -euo pipefail

examples=$(dirname "$(realpath "$0")")
bin=$(realpath "${1:-$examples/../../../bin}")
scratch=$(mktemp -d)
unset "${!BANDITD_@}"

"$bin/banditd" --listen 127.0.0.1:0 --data "$scratch/data" 2>"$scratch/log" &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server"; rm -rf "$scratch"' EXIT

until BANDITD_SERVER=$(grep -soP 'listening on \K\S+' "$scratch/log"); do
  kill -0 "$server" 2>/dev/null || { cat "$scratch/log" >&2 && exit 1; }
  sleep 0.05
done
export BANDITD_SERVER

step() {
  printf '\n$ banditctl %s\n' "$*"
  "$bin/banditctl" "$@"
}

echo "banditd is listening on $BANDITD_SERVER"
cd "$examples"
step create -f experiments/click-models.yaml
step load --experiment click-models --scenario scenarios/click-models.yaml
step report click-models

cat <<TEXT

To watch it live, run these in two terminals and open http://127.0.0.1:8080
  $bin/banditd --http 127.0.0.1:8080
  $bin/banditctl load --scenario $examples/scenarios/click-models.yaml --rate 2000
TEXT
