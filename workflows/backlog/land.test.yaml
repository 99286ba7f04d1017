defaults:
  item: { id: "7", title: Add a flag, ref: "" }
  config: { backlog: { source: github, report: ./report, writeback: comment } }
  inputs: { number: 1, try: 1, earlier: {}, ending: done, reason: "", outputs: {}, base: aaa, commit: bbb, saved: "", journal: run.md, vault: true }
  outcomes: { land: { data: { commit: bbb } } }

cases:
  - name: an item that has landed is reported
    path: [begin, wanted, land, landed, remember, report, row, withdraw, question, end]
    prompts: { report: "event: verified" }
    outputs: { result: done, commit: bbb }
  - name: a failed report and the task's remarks become notes
    inputs: { outputs: { task: { remarks: [It is slow] } } }
    outcomes: { report: { outcome: fail, reason: no network }, question: error }
    outputs: { result: done, notes: ["report failed: no network", It is slow] }
  - { name: an item that cannot land asks for a fresh try, outcomes: { land: fail }, path: [..., land, refused], ending: failed }
  - { name: a landing that is blocked blocks the item, outcomes: { land: blocked }, ending: blocked }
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
    path: [..., branch, drafted, push, template, pr, remember, report, ...]
    prompts: { report: https://host.invalid/1 }
  - name: the item is done even if the push fails, and the tracker is told that it needs a person
    inputs: *draft
    outcomes: { push: fail }
    path: [..., push, remember, ...]
    prompts: { report: ["event: escalated", could not be pushed] }
    ending: done
  - { name: an item that was withdrawn meanwhile does not land, inputs: { watch: true }, outcomes: { offered: fail }, path: [begin, offered, overtaken, leave] }
  - { name: the item is done even if the draft fails, inputs: *draft, outcomes: { pr: fail }, ending: done }
  - { name: an item that another run finished is skipped, outcomes: { wanted: fail }, path: [begin, wanted, overtaken, leave], outputs: { result: skip } }
  - name: an item that needed no change is done
    inputs: { commit: "", outputs: { task: { unchanged: true } } }
    path: [begin, wanted, remember, ...]
    outputs: { result: done, commit: "" }
