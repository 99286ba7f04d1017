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
    path: [publish, rubrics, red, wrote, fails, green, passes, before, refactor, gates, intact, tests, strict, rubric, scan, verify, changed, commit]
    prompts: { red: It adds, green: It adds, commit: It adds }
    ending: done
  - name: after a red test, failures go back to green
    outcomes: { green: [fail, ok], passes: [fail, ok], gates: [fail, fail, ok], intact: [fail, ok], strict: [fail, ok], verify: [fail, ok], commit: [fail, ok] }
    path: [..., gates, roll_back, recheck, gates, green, ..., intact, green, ..., strict, green, ..., verify, objection, green, ..., commit, green, ..., commit]
    ending: done
  - name: without a red test, failures go back to red
    outcomes: { red: [fail, ok], wrote: [fail, ok], fails: ok, gates: [fail, ok], intact: [fail, ok], strict: [fail, ok], verify: [fail, ok], commit: [fail, ok] }
    path: [..., wrote, recheck, gates, red, ..., intact, red, ..., strict, red, ..., verify, objection, red, ..., commit, red, ..., commit]
    ending: done
  - { name: a refactoring that fails is rolled back, outcomes: { refactor: fail }, path: [..., refactor, roll_back, ...], ending: done }
  - { name: a refactoring that is given up is rolled back, outcomes: { refactor: blocked }, path: [..., refactor, roll_back, ...], ending: done }
  - name: a criterion that is claimed is checked, not believed
    inputs: { claimed: true }
    outcomes: { changed: fail }
    path: [publish, rubrics, recheck, gates, intact, tests, strict, rubric, scan, verify, changed]
    ending: done
  - name: a judge decides whether known failures may stay
    config: &judged { tests: { known_failures: judge } }
    outcomes: { gates: &known { outcome: fail, output: test_old expects 5, data: { known: [test_old] } }, excuse: [fail, ok] }
    path: [..., refactor, gates, excuse, green, ..., gates, excuse, intact, ...]
    prompts: { fails: "known_failures: allow", green#2: test_old expects 5 }
    ending: done
  - name: without a red test, a known failure that must go is for red to show
    config: *judged
    outcomes: { fails: ok, gates: *known, excuse: [fail, ok] }
    path: [..., gates, excuse, red, ...]
  - name: an objection outlasts a later failure
    outcomes: { verify: [{ outcome: fail, reason: It only adds ones }, ok], passes: [ok, { outcome: fail, output: 1 failed }, ok] }
    prompts: { green#3: [1 failed, It only adds ones] }
  - { name: a judge decides on changed tests, outcomes: { tests: fail, justify: [fail, ok] }, path: [..., justify, red, ..., justify, strict, ...] }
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
