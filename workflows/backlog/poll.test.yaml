defaults:
  inputs: { settings: { file: "", section: "", cap: 3, parallel: 1, every: 1m, journal: run.md, vault: true } }
  config: { pull_request: { command: ./forge } }
  outcomes: { follow_up: ok, list: { data: { items: [{ id: "7" }] } } }

cases:
  - { name: with nothing ready it only follows up, outcomes: { list: ok, follow_up: blocked }, path: [list, replies, follow_up], outputs: { worked: false }, ending: done }
  - name: an item that could not be finished is not taken again, nor is its reply
    outcomes: { items: { outcome: fail, data: { items: [{ item: { id: "7", reply: c1 }, then: { result: escalated } }] } }, lessons: fail }
    outputs: { worked: true, tried: ["7"], answered: [c1] }
  - name: an item is left to its label once it has one
    inputs: { tried: ["7", "8"] }
    outcomes: { list: { data: { skipped: [{ id: "7", skipReason: blocked }] } } }
    outputs: { tried: ["8"] }
  - { name: a ready item is worked on, outcomes: { items: { data: { items: [] } } }, path: [list, replies, baseline, items, lessons, follow_up] }
  - { name: no item is started on red gates, outcomes: { baseline: { data: { red: true } } }, path: [..., baseline, red], ending: failed }
  - { name: a list that cannot be read is no empty list, inputs: { tried: ["8"] }, outcomes: { list: fail }, outputs: { tried: ["8"] }, ending: failed }
  - { name: nor are the replies, outcomes: { replies: fail }, ending: failed }
  - { name: a base that cannot be fetched fails the poll, config: { backlog: { writeback: draft-pr } }, outcomes: { base: fail }, ending: failed }
  - { name: so do drafts that cannot be read, outcomes: { list: ok, follow_up: fail }, ending: failed }
  - { name: blocked items block the poll, outcomes: { items: { outcome: blocked, data: { items: [] } } }, ending: blocked }
