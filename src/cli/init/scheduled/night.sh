#!/usr/bin/env bash
# One night in CI: finish the run that the last job left, or start a new one, and then follow up the drafts.
# Usage: night.sh FOLDER. The job must keep FOLDER for the next one. Its report.html is the night's report.
set -euo pipefail

saved=$(mkdir -p "$1" && cd "$1" && pwd)
git_dir=$(git rev-parse --path-format=absolute --git-common-dir)
items=${LOOPCRAFT_ITEMS:-5}
# This must be less than the job's own limit, so that the run pauses and is saved.
hours=${LOOPCRAFT_HOURS:-4}

restore() {
  [ -f "$saved/runs.tar" ] || return 0
  tar -xf "$saved/runs.tar" -C "$git_dir"
  git unpack-objects -q <"$saved/objects.pack"
  git update-ref --stdin <"$saved/refs"
}

# shellcheck disable=SC2317,SC2329 # The trap below calls it.
save() {
  [ -d "$git_dir/loopcraft" ] || return 0
  tar -cf "$saved/runs.tar" -C "$git_dir" loopcraft
  git for-each-ref --format='update %(refname) %(objectname)' refs/loopcraft refs/heads/loop refs/heads/loop-run >"$saved/refs"
  # No ref leads to some of a run's snapshots, so this keeps every object that the next clone may lack.
  comm -23 <(git cat-file --batch-all-objects --batch-check='%(objectname)' | sort) \
    <(git rev-list --objects --no-object-names HEAD | sort) | git pack-objects -q --stdout >"$saved/objects.pack"
  loopcraft report night --output "$saved/report.html" || true
}

# Prints a field of the latest night's status, or nothing if there was no night.
night_field() {
  { loopcraft status night --json 2>/dev/null || true; } | jq -r ".$1 // empty"
}

restore
trap save EXIT

code=0
case $(night_field status) in
  paused | interrupted)
    spent=$(night_field 'seconds | ceil')
    loopcraft resume night --max-time "$((spent + hours * 3600))s" || code=$?
    ;;
  *) loopcraft run backlog "$items" --name night --sandbox --max-time "${hours}h" || code=$? ;;
esac

if [ "$code" -le 1 ] && jq -e .pull_request.command .loop/config.json >/dev/null; then
  loopcraft run follow-up --sandbox --wait 15m --max-time 45m || echo "Some drafts need a person." >&2
fi

# A blocked item is reported on its issue, and a night that ran out of time goes on in the next job.
case "$(night_field status) $(night_field pause_kind)" in
  "blocked " | "paused time_budget") exit 0 ;;
  *) exit "$code" ;;
esac
