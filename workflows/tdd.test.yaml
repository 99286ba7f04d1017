defaults:
  inputs: { request: Add two numbers }
  config: { gates: [make test] }
  outcomes:
    read: { data: { tasks: [{ title: It adds }, { title: It rounds }] } }
    stop: skipped
    iteration: { data: { tests: [t.py], files: [a.py] } }

cases:
  - name: each criterion is one iteration
    prompts: { iteration#1: "criterion: It adds", iteration#2: ["criterion: It rounds", t.py] }
    ending: done
    outputs: { done: 2 }
  - name: an agent drafts criteria where the request has none
    outcomes: { read: ok, draft: [fail, { data: { criteria: [It adds] } }] }
    outputs: { criteria: [It adds], done: 1 }
  - { name: drafts with no criteria block the run, outcomes: { read: ok, draft: { data: { criteria: [] } } }, ending: blocked }
  - { name: red gates pause it, outcomes: { baseline: [&red { data: { red: true } }, ok] }, path: [..., baseline, red, baseline, read, ...], ending: done }
  - { name: gates that stay red block it, outcomes: { baseline: *red }, ending: blocked }
  - { name: known failures do not pause it, outcomes: { baseline: { data: { red: true, tolerable: true } } }, path: [..., baseline, read, ...] }
  - { name: a stop file pauses it, outcomes: { stop: [ok, skipped] }, path: [..., publish, hold, iteration, ...] }
  - { name: the iterations run out, inputs: { max_iterations: 1 }, path: [..., out_of_iterations, publish_end], ending: blocked }
  - { name: a blocked criterion ends the run, outcomes: { iteration: blocked }, ending: blocked }
  - { name: a failed criterion ends the run, outcomes: { iteration: fail }, ending: failed }
  - { name: the checkpoint cannot be read, outcomes: { earlier: fail }, ending: failed }
  - { name: the request cannot be read, outcomes: { read: fail }, ending: failed }
  - { name: the checkpoint cannot be written, outcomes: { publish: fail }, ending: failed }
  - { name: writing the checkpoint is blocked, outcomes: { publish: blocked }, ending: blocked }
  - { name: the last checkpoint cannot be written, inputs: { max_iterations: 1 }, outcomes: { publish_end: fail }, ending: failed }
  - { name: writing the last checkpoint is blocked, inputs: { max_iterations: 1 }, outcomes: { publish_end: blocked }, ending: blocked }
  - { name: it needs gates, config: { gates: [] }, path: [], ending: failed }
  - { name: it needs a request, inputs: { request: "" }, path: [earlier, no_request] }
  - name: an unfinished loop is not replaced without asking
    outcomes: { earlier: { data: { json: { status: in_progress } } } }
    path: [earlier, unfinished]
  - name: a criterion with no words is not dropped
    inputs: { request: "" }
    outcomes: { earlier: { data: { json: { request: Add, acceptance_criteria: [{ description: "", done: false }] } } } }
    path: [..., take_over, unreadable]
