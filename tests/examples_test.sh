#!/usr/bin/env bash
# Installs a build, and runs the example selectors, the manual's grpcurl lines and promtool against a
# real server. Usage: examples_test.sh BUILD_FOLDER
set -euo pipefail

root=$(dirname "$(realpath "$0")")/..
scratch=$(mktemp -d)
cached() { grep -oP "^$1:\w+=\K.*" "$2/CMakeCache.txt" || true; }

cmake --install "$1" --prefix "$scratch/prefix" >/dev/null
examples=$scratch/prefix/share/banditd/examples
cmake -S "$examples/selectors" -B "$scratch/selector" -G Ninja -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_CXX_COMPILER="$(cached CMAKE_CXX_COMPILER "$1")" \
  -DCMAKE_PREFIX_PATH="$scratch/prefix;$(cached CMAKE_PREFIX_PATH "$1")" >/dev/null
cmake --build "$scratch/selector" >/dev/null

PATH=$scratch/prefix/bin:$PATH:$root/build/env/bin
banditd --listen 127.0.0.1:0 --http 127.0.0.1:0 --data "$scratch/data" 2>"$scratch/log" &
server=$!
trap 'kill "$server" && wait "$server"; rm -rf "$scratch"' EXIT
timeout 60 sh -c "until grep -q 'listening on' '$scratch/log'; do sleep 0.1; done"
BANDITD_SERVER=$(grep -oP 'listening on \K\S+' "$scratch/log")
export BANDITD_SERVER
banditctl create -f "$examples/experiments/headlines.yaml" >/dev/null

/usr/bin/protoc -I "$root/proto" --python_out="$scratch" bandit/v1/allocator.proto
PYTHONPATH=$scratch /usr/bin/python3 "$examples/selectors/selector.py" "$BANDITD_SERVER"
"$scratch/selector/selector" "$BANDITD_SERVER"
banditctl report headlines | grep 'Stopped with urgent'

if command -v grpcurl >/dev/null; then
  # shellcheck disable=SC2016  # These are Markdown's backticks.
  sed -n '/^```sh/,/^```$/p' "$root/docs/api.md" | grep -v '```' |
    sed "s/127.0.0.1:50051/$BANDITD_SERVER/" | bash -e | grep APPLIED
fi
curl --silent --noproxy '*' "http://$(grep -oP 'metrics on \K\S+' "$scratch/log")/metrics" >"$scratch/metrics"
grep '^banditd_decisions_total [1-9]' "$scratch/metrics"
promtool check metrics <"$scratch/metrics"
