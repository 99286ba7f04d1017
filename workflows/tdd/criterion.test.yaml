defaults:
  inputs:
    request: Add two numbers
    criterion: It adds
    claimed: false
    earlier_tests: []
    test_changes: judge
    progress: {}
    max: 20
  config: { gates: [make test], maxRetries: 7 }
  outcomes: { publish: ok, fails: fail }

cases:
  - name: red, green, refactor, commit
    path: [publish, red, wrote, fails, green, passes, before, refactor, gates, intact, tests, rubric, verify, changed, commit]
    prompts: { red: It adds, green: It adds, commit: It adds }
    ending: done
  - name: after a red test, failures go back to green
    outcomes: { green: [fail, ok], passes: [fail, ok], gates: [fail, ok], recheck: fail, intact: [fail, ok], verify: [fail, ok], commit: [fail, ok] }
    path: [..., gates, roll_back, recheck, green, ..., intact, green, ..., verify, green, ..., commit, green, ..., commit]
    ending: done
  - name: without a red test, failures go back to red
    outcomes: { red: [fail, ok], wrote: [fail, ok], fails: ok, recheck: [fail, ok], intact: [fail, ok], verify: [fail, ok], commit: [fail, ok] }
    path: [..., wrote, recheck, red, ..., intact, red, ..., verify, red, ..., commit, red, ..., commit]
    ending: done
  - { name: a refactoring that fails is rolled back, outcomes: { refactor: fail }, path: [..., refactor, roll_back, ...], ending: done }
  - { name: a refactoring that is given up is rolled back, outcomes: { refactor: blocked }, path: [..., refactor, roll_back, ...], ending: done }
  - name: a criterion that is claimed is checked, not believed
    inputs: { claimed: true }
    outcomes: { changed: fail }
    path: [publish, recheck, intact, tests, rubric, verify, changed]
    ending: done
  - { name: a judge decides on changed tests, outcomes: { tests: fail, justify: [fail, ok] }, path: [..., justify, red, ..., justify, rubric, ...] }
  - { name: changed tests can be forbidden, inputs: { test_changes: forbid }, outcomes: { tests: fail }, ending: blocked }
  - name: rewritten work is checked again
    outcomes: { verify: [{ changes: true }, ok], commit: [stale, ok] }
    path: [..., changed, recheck, ..., commit, recheck, ..., commit]
  - { name: work that is rewritten every time is blocked, outcomes: { commit: stale }, max: { recheck: 1 }, ending: blocked }
  - name: a refused message pauses
    outcomes: { commit: { outcome: fail, data: { refused: message } } }
    max: { reword: 1 }
    path: [..., commit, reword, commit]
    ending: blocked
  - { name: with commits off the work is kept, config: { autonomy: { commit: false } }, path: [..., changed, keep], ending: done }
  - { name: the worker gives up, outcomes: { green: blocked }, ending: blocked }
  - { name: the checkpoint cannot be written, outcomes: { publish: fail }, ending: failed }
  - { name: writing the checkpoint is blocked, outcomes: { publish: blocked }, ending: blocked }
