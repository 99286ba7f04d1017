#!/bin/sh
# Stands in for `node`, to add the observer again when a command has replaced NODE_OPTIONS.
# The names of the variables are long so that they overwrite none of the user's.
loopcraft_folder=${0%/*}

case ${NODE_OPTIONS-} in
  *loopcraft-observer/*) ;;
  *)
    IFS= read -r loopcraft_option <"$loopcraft_folder/../option"
    export NODE_OPTIONS="$loopcraft_option ${NODE_OPTIONS-}"
    ;;
esac

# Only the folders after this one are searched, so two wrappers cannot call each other for ever.
loopcraft_path=":$PATH"
loopcraft_path=${loopcraft_path##*":$loopcraft_folder:"}
loopcraft_node=$(PATH=${loopcraft_path#:} && command -v node) || {
  echo "node: command not found" >&2
  exit 127
}
exec "$loopcraft_node" "$@"
