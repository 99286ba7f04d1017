#!/bin/sh
# Installs a released loopcraft binary in $LOOPCRAFT_BIN_DIR, or else in ~/.local/bin.
set -eu

fail() {
  echo "error: $*" >&2
  exit 1
}

# The release workflow fills in where this copy's binaries are.
release=${LOOPCRAFT_RELEASE:-@RELEASE@}
folder=${LOOPCRAFT_BIN_DIR:-$HOME/.local/bin}
case $release in *://*) ;; *) fail "take this script from a release, or set LOOPCRAFT_RELEASE to the URL of one's files" ;; esac

case $(uname -sm) in
  "Linux x86_64") target=x86_64-unknown-linux-musl ;;
  "Linux aarch64") target=aarch64-unknown-linux-musl ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  "Darwin x86_64") target=x86_64-apple-darwin ;;
  *) fail "there is no binary for $(uname -sm); build one with cargo install" ;;
esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
archive=loopcraft-$target.tgz
for file in "$archive" "$archive.sha256"; do
  curl -fsSL --retry 2 -o "$scratch/$file" "$release/$file" || fail "cannot download $release/$file"
done
if command -v sha256sum >/dev/null; then sum=$(sha256sum <"$scratch/$archive"); else sum=$(shasum -a 256 <"$scratch/$archive"); fi
[ "${sum%% *}" = "$(cut -d' ' -f1 "$scratch/$archive.sha256")" ] || fail "$archive does not match its checksum; nothing was installed"

tar xzf "$scratch/$archive" -C "$scratch"
mkdir -p "$folder"
# Renamed into place, so that a run that is under way keeps its program.
cp "$scratch/loopcraft-$target/loopcraft" "$folder/.loopcraft.new"
mv "$folder/.loopcraft.new" "$folder/loopcraft"
echo "installed $("$folder/loopcraft" --version) in $folder"
case :$PATH: in *:"$folder":*) ;; *) echo "Add that folder to PATH." ;; esac
