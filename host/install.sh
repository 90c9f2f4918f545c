#!/usr/bin/env bash
# Installs the gap-loop that belongs to this copy of the action, and sets the output `binary`.
#
# A release's tag has release.txt beside this file, with a checksum and a URL for each machine.
# Any other ref is built from its own source.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
folder="$RUNNER_TEMP/gap-loop-$(printf %s "$here" | cksum | cut -d' ' -f1)"
binary="$folder/bin/gap-loop"

fail() {
  echo "::error title=gap-loop::$1"
  exit 1
}

download() {
  local wanted=$1 url=$2 archive="$folder/archive.tar.gz" found
  curl --fail --silent --show-error --location --retry 3 --output "$archive" "$url" || fail "could not download $url"
  found=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$archive")
  [[ ${found%% *} == "$wanted" ]] || fail "$url does not have the checksum that this release recorded, so it was not run"
  tar -xzf "$archive" -C "$folder/bin" gap-loop
}

build() {
  # From here, the repository's own rust-toolchain file has no say.
  cd "$folder"
  command -v cargo >/dev/null || fail "this ref has no binary for this machine. Use a release's tag, or install Rust first"
  local needed have cargo=(cargo)
  needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$here/../Cargo.toml")
  have=$(cargo --version | cut -d' ' -f2) || have=0
  if [[ $(printf '%s\n' "$needed" "$have" | sort -V | head -n 1) != "$needed" ]]; then
    rustup toolchain install "$needed" --profile minimal --no-self-update
    cargo=(rustup run "$needed" cargo)
  fi
  echo "This ref has no binary for this machine, so gap-loop is built from source. That takes a few minutes."
  "${cargo[@]}" install --locked --path "$here/.." --root "$folder" --target-dir "${CARGO_TARGET_DIR:-$folder/target}"
}

case $(uname -s) in
  Linux) system=linux ;;
  Darwin) system=macos ;;
  *) fail "gap-loop runs on Linux and macOS" ;;
esac
machine=$(uname -m | sed 's/arm64/aarch64/')

if [[ ! -x $binary ]]; then
  mkdir -p "$folder/bin"
  if line=$(grep -s "/gap-loop-$system-$machine.tar.gz\$" "$here/release.txt"); then
    download "${line%% *}" "${line##* }"
  else
    build
  fi
fi
echo "binary=$binary" >>"$GITHUB_OUTPUT"
