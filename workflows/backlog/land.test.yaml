defaults:
  item: { id: "7", title: Add a flag, ref: "" }
  config: { backlog: { source: github, report: ./report, writeback: comment } }
  inputs: { number: 1, try: 1, earlier: {}, ending: done, reason: "", outputs: {}, base: aaa, commit: bbb, saved: "", journal: run.md, vault: true }
  outcomes: { rebase: { data: { commit: bbb } } }

cases:
  - name: on its own base an item just lands
    path: [begin, wanted, rebase, land, landed, remember, report, notes, tidy, row, withdraw, question, end]
    prompts: { report: "event: verified" }
    outputs: { result: done, commit: bbb }
  - name: on a new base it is gated first
    outcomes: { rebase: &moved { data: { commit: ccc, moved: true } }, report: fail, question: error }
    path: [..., rebase, rubric, gates, land_rebased, ...]
    outputs: { result: done, commit: ccc }
  - { name: a conflict asks for a fresh try, outcomes: { rebase: fail }, path: [..., rebase, refused, undo], ending: failed }
  - { name: a red gate asks for a fresh try, outcomes: { rebase: *moved, gates: fail }, ending: failed }
  - name: the failures that were accepted for the item may stay
    inputs: &judged { outputs: { task: { known_failures: [test_old], remarks: [It is slow] } } }
    outcomes: { rebase: *moved, gates: { data: { known: [test_old] } } }
    prompts: { gates: "known_failures: allow" }
    outputs: { result: done, notes: [It is slow] }
  - name: any other known failure asks for a fresh try
    inputs: *judged
    outcomes: { rebase: *moved, gates: { data: { known: [test_old, test_other] } } }
    path: [..., gates, refused, undo]
  - { name: a gate that rewrites the work asks for a fresh try, outcomes: { rebase: *moved, land_rebased: fail }, ending: failed }
  - name: an item that fails to land twice is blocked
    inputs: { try: 2, vault: false }
    outcomes: { land: fail }
    prompts: { report: ["event: escalated", it could not land] }
    ending: blocked
  - name: a blocked item is noted with its work
    inputs: { ending: blocked, reason: It gave up, commit: "", saved: refs/x }
    prompts: { question: "with its work in refs/x: It gave up" }
    ending: blocked
  - name: a draft is pushed and opened before it is reported
    inputs: &draft { target: main }
    outcomes: { pr: { data: { url: https://host.invalid/1 } }, withdraw: error }
    path: [..., branch, drafted, push, pr, remember, report, ...]
    prompts: { report: https://host.invalid/1 }
  - { name: the item is done even if the push fails, inputs: *draft, outcomes: { push: fail }, path: [..., push, remember, ...], ending: done }
  - { name: the item is done even if the draft fails, inputs: *draft, outcomes: { pr: fail }, ending: done }
  - { name: an item that another run finished is skipped, outcomes: { wanted: fail }, path: [begin, wanted, overtaken], outputs: { result: skip } }
