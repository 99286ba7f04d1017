#!/usr/bin/env bash
# The backlog's source, as .loop/config.json calls it. Replace a branch to change it, or copy the file for another tracker.
# It runs from the project's root. Stdout is data, stderr is for people, and a failure must exit non-zero.
set -euo pipefail

bundled() { exec "${LOOPCRAFT_BIN:-loopcraft}" adapter TRACKER "$@"; }

case "${1-}" in
  # Print a JSON array of {id, title, body, ref, skip, skipReason, after}.
  list) bundled "$@" ;;
  # Print the item whose id is $2, with `ready` too.
  get) bundled "$@" ;;
  # Tell the tracker of LOOP_EVENT for LOOP_ITEM_ID: `verified`, with LOOP_VERDICT, LOOP_COMMIT, LOOP_BRANCH and
  # LOOP_PR_URL, or `escalated`, with LOOP_NOTE.
  report) bundled "$@" ;;
  # Print the comments on the item $2, as a JSON array of {id, author, body, writer}.
  comments) bundled "$@" ;;
  # A code host also has `pr`: open a draft from LOOP_BRANCH to LOOP_BASE, and print its URL.
  # `run follow-up` calls its `pulls`, `pull ID` and `reply ID`.
  *) bundled "$@" ;;
esac
