#!/usr/bin/env bash
# Installs a build, and runs the example selectors, the manual's commands and promtool against a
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
banditd --listen 127.0.0.1:0 --http 127.0.0.1:0 --track 127.0.0.1:0 --data "$scratch/data" 2>"$scratch/log" &
server=$!
trap 'kill "$server" && wait "$server"; rm -rf "$scratch"' EXIT
timeout 60 sh -c "until grep -q 'listening on' '$scratch/log'; do sleep 0.1; done"
BANDITD_SERVER=$(grep -oP 'listening on \K\S+' "$scratch/log")
export BANDITD_SERVER no_proxy=127.0.0.1
http=$(grep -oP 'metrics on \K\S+' "$scratch/log")
track=$(grep -oP 'tracking on \K\S+' "$scratch/log")
banditctl create -f "$examples/experiments/headlines.yaml" >/dev/null

/usr/bin/protoc -I "$root/proto" --python_out="$scratch" bandit/v1/allocator.proto
for address in "$BANDITD_SERVER" "$http"; do
  PYTHONPATH=$scratch /usr/bin/python3 "$examples/selectors/selector.py" "$address" | grep -v '1000 of them'
  "$scratch/selector/selector" "$address"
done
banditctl report headlines | grep 'Stopped with urgent'

# Runs a page's shell blocks, but for the lines that start a server.
run_page() {
  # shellcheck disable=SC2016  # These are Markdown's backticks.
  sed -n '/^```sh/,/^```$/p' "$root/docs/$1" | grep -v -e '```' -e '^banditd ' |
    sed "s/127.0.0.1:50051/$BANDITD_SERVER/; s/127.0.0.1:8080/$http/; s/127.0.0.1:8081/$track/" |
    (cd "$root" && bash -e)
}

if command -v grpcurl >/dev/null; then
  run_page api.md | grep APPLIED
  run_page http.md >"$scratch/out"
  grep -o '"outcome":"APPLIED"' "$scratch/out"
  grep '"decisionId": ' "$scratch/out"
else
  echo "There is no grpcurl, so api.md and http.md are not run." >&2
fi
run_page tracking.md | grep '^location: https://shop.example/'
curl --silent "http://$http/metrics" >"$scratch/metrics"
grep '^banditd_decisions_total [1-9]' "$scratch/metrics"
promtool check metrics <"$scratch/metrics"
