#!/bin/sh
# hook.sh session-start|prompt|stop|pre-compact, with the payload on stdin.
# Always exits 0: a Stop hook that exits 2, as a program does on bad usage, would keep the session from ever stopping.

event=${1-}
data=${CLAUDE_PLUGIN_DATA:-${XDG_STATE_HOME:-$HOME/.local/state}/loopcraft/plugin}
# This lets the program answer in the form that suits the client.
export LOOPCRAFT_PLUGIN=1

# Not at pre-compact, whose output may go into the summariser's prompt.
tell_user() {
  [ "$event" = pre-compact ] || printf '{"systemMessage":"%s"}\n' "$1"
}

# A skill's own copy of its arguments has been rewritten by the client. Only this payload has them as typed.
save_request() {
  case $payload in *'"prompt":"'[/\$]*) ;; *) return ;; esac
  umask 077
  mkdir -p "$data/requests" || return
  find "$data/requests" -type f -mtime +7 -exec rm -f {} +
  printf '%s\n' "$payload" | LC_ALL=C REQUEST_FILE="$data/requests/$(date +%s)-$$.txt" awk -f "${0%/*}/request.awk"
}

if [ "${LOOP_DISABLE-}" = 1 ]; then
  :
elif [ "$event" = prompt ]; then
  payload=$(cat)
  save_request 2>/dev/null
  # The Stop hook reports a program that is missing or too old.
  printf '%s\n' "$payload" | loopcraft hook prompt 2>/dev/null
elif command -v loopcraft >/dev/null 2>&1; then
  if reply=$(loopcraft hook "$event"); then
    [ -z "$reply" ] || printf '%s\n' "$reply"
  else
    tell_user "loopcraft hook $event failed with exit code $?. The program may be older than the plugin. A run that was waiting is kept: see loopcraft status."
  fi
elif [ "$event" != pre-compact ] && mkdir -p "$data" 2>/dev/null && mkdir "$data/told-to-install" 2>/dev/null; then
  tell_user "The loopcraft plugin needs the loopcraft program, which is not on PATH. In a checkout of loopcraft, run: cargo install --locked --path ."
fi
exit 0
