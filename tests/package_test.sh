#!/usr/bin/env bash
# Unpacks a package somewhere new, checks that it needs only the C library from outside, and runs the
# main job from it. Usage: package_test.sh PACKAGE
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root="$scratch/any folder"
mkdir "$root"
tar -xzf "$1" --strip-components=1 -C "$root"

outside=$(ldd "$root/bin/banditd" "$root/bin/banditctl" | grep '=>' | grep -vF "$root" |
  grep -vE '\s(lib(c|m|dl|rt|pthread|resolv|util)\.so|\S*ld-linux)' || true)
if [[ -n $outside ]]; then
  printf 'The package takes these from outside itself:\n%s\n' "$outside" >&2
  exit 1
fi
# docs/deployment.md names this version.
newest=$(find "$root/bin" "$root/lib/banditd" -type f -exec objdump -T {} + | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1)
if ! printf '%s\nGLIBC_2.34\n' "$newest" | sort -V -C; then
  echo "The package needs $newest." >&2
  exit 1
fi
env -i PATH=/usr/bin:/bin "$root/share/banditd/examples/demo.sh" | grep 'click-models: STOPPED, 100,000'
