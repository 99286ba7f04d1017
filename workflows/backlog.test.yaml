defaults:
  config: { backlog: { file: TODO.md } }
  outcomes:
    vault: skipped
    list: &listed { data: { ready: 1, items: [&item { id: "7", title: Add a flag, body: "" }] } }
    table: { data: { items: [&entry { number: 1, id: "7", title: Add a flag, result: done, cause: "", commit: abc, redone: false }] } }
    choose: { data: { items: [*item] } }
    items: { data: { items: [{ item: *item, then: &row { number: 1, id: "7", title: Add a flag, result: done, commit: abc, branch: b, pr: "", reason: "", saved: "", tests: [], notes: [] } }] } }

cases:
  - name: a document's items are sorted, and taken once the gates are green
    path: [..., list, triage, choose, chosen, baseline, items, gather, leave, table, close_journal, summary]
    prompts: { triage: Add a flag, close_journal: ["| 1 | Add a flag | actionable | done | abc |", done 1 · skip 0 · escalated 0 · commits 1] }
    ending: done
  - name: a blocked item blocks the run
    outcomes: { items: { outcome: fail, data: { items: [{ item: *item, then: { <<: *row, result: escalated, commit: "", reason: It gave up } }] } }, table: { data: { items: [{ <<: *entry, result: blocked, commit: "", cause: It gave up }] } } }
    prompts: { summary: It gave up }
    ending: blocked
  - { name: a list that is blocked as a whole blocks the run, outcomes: { items: blocked }, ending: blocked }
  - { name: the run goes on if triage times out, outcomes: { triage: fail }, prompts: { summary: unsorted }, ending: done }
  - { name: the run goes on if triage gives up, outcomes: { triage: blocked }, ending: done }
  - { name: the run goes on if triage cannot be run, outcomes: { triage: error }, ending: done }
  - { name: an empty backlog is not a failure, outcomes: { choose: ok }, path: [..., chosen, leave, table, close_journal, summary], ending: done }
  - { name: a failing source fails the run, outcomes: { list: fail }, prompts: { close_journal: "aborted: " }, ending: failed }
  - name: red gates pause it until they are fixed
    outcomes: { baseline: [&red { data: { red: true } }, *red, ok], catch_up: [fail, ok] }
    path: [..., red, catch_up, baseline, ..., red, catch_up, baseline, items, ...]
  - { name: gates that stay red block the run, outcomes: { baseline: *red }, max: { baseline: 1 }, ending: blocked }
  - { name: known failures do not pause it, outcomes: { baseline: { data: { red: true, tolerable: true } } }, path: [..., baseline, items, ...] }
  - name: drafts start from the base
    config: &drafts { backlog: { source: github, list: ./list, writeback: draft-pr, base: dev } }
    outcomes: { base: { data: { branch: dev, commit: abc } } }
    path: [..., base, list, choose, chosen, baseline, ...]
    prompts: { base: "branch: dev", baseline: "tree: abc" }
  - { name: drafts need a base that exists, config: *drafts, outcomes: { base: fail }, ending: failed }
  - name: drafts fetch the base again after a pause
    config: *drafts
    outcomes: { baseline: [*red, ok], new_base: { data: { branch: dev, commit: def } } }
    path: [..., red, new_base, baseline, ...]
  - { name: a base that has gone fails the run, config: *drafts, outcomes: { baseline: *red, new_base: fail }, ending: failed }
  - name: --list only shows the items
    inputs: { list: true }
    path: [begin, list, preview, leave, table]
    prompts: { preview: "1. 7 Add a flag" }
  - name: a deferred item is counted apart
    outcomes: { table: { data: { items: [*entry, { number: 2, id: "8", title: Use it, result: deferred, cause: it waits, redone: false }] } } }
    prompts: { summary: ["deferred 1", "2. Use it: deferred; it waits"], close_journal: "| 2 | Use it | deferred(it waits) |" }
    ending: done
  - name: a named item that is ready is taken
    inputs: { items: "#7" }
    outcomes: { get: { data: { item: *item } } }
    path: [..., get, target, baseline, ...]
  - name: a named item that is not ready is asked about
    inputs: { items: "#7" }
    outcomes: { get: { data: { item: *item, objection: it is marked manual } }, confirm: "no", table: ok }
    prompts: { confirm: it is marked manual }
    outputs: { done: 0, skipped: 1 }
  - { name: a named item that does not exist fails the run, inputs: { items: "#7" }, outcomes: { get: fail }, ending: failed }
  - { name: the vault gets the hand-off, outcomes: { vault: ok }, path: [..., next_steps, hand_off, summary], prompts: { next_steps: abc Add a flag } }
  - { name: the run is done even if the vault cannot be written, outcomes: { vault: ok, next_steps: error }, ending: done }
  - { name: the run is done even if the hand-off fails, outcomes: { vault: ok, hand_off: fail }, ending: done }
  - { name: it needs a source, config: { backlog: {} }, path: [], ending: failed }
  - { name: it needs a number above 0, inputs: { items: 0 }, path: [], ending: failed }
  - { name: it needs permission to commit, config: { autonomy: { commit: false } }, path: [], ending: failed }
  - { name: "--watch leaves the work to its polls", inputs: &watch { watch: true }, outcomes: { watch: ok }, path: [begin, open_journal, watch, leave, ...] }
  - { name: a watch that fails ends the run, inputs: *watch, outcomes: { watch: fail }, ending: failed }
  - { name: a watch that is blocked ends the run, inputs: *watch, outcomes: { watch: blocked }, ending: blocked }
