#!/bin/sh
# pack.sh TARGET BINARY FOLDER: the archive and checksum that install.sh and `cargo binstall` fetch.
set -eu
name=loopcraft-$1
mkdir -p "$3/$name"
cp "$2" "$(dirname "$0")/../LICENSE" "$3/$name"
cd "$3"
tar czf "$name.tgz" "$name"
rm -r "$name"
if command -v sha256sum >/dev/null; then sha256sum "$name.tgz"; else shasum -a 256 "$name.tgz"; fi >"$name.tgz.sha256"
