defaults:
  inputs:
    task: Add a flag
    entry: { id: a-1, title: Add a flag, check: ./flag, body: "", sections: [] }
    checks: [make test]
    commit: true
    settings: &settings { tasks: TASKS.md, rules: "", max_attempts: 4, agent_timeout: 1m, verify_timeout: 1m, test_changes: forbid }
  outcomes: { satisfied: fail }

cases:
  - name: the tick and the commit follow the checks
    path: [satisfied, progress, work, verify, changed, tests, strict, tick, log_done, commit]
    prompts: { work: [Add a flag, make test], log_done: "DONE: Add a flag (attempt 1)" }
    ending: done
  - name: a task that already holds needs no agent, and may leave nothing to commit
    outcomes: { satisfied: ok, commit: fail }
    path: [satisfied, tick, log_done, commit]
    ending: done
  - name: without git the work is kept as it is
    inputs: { commit: false, entry: { id: a-1, title: Add a flag, check: "", body: "", sections: [] } }
    path: [progress, work, ..., log_done, keep]
  - name: failed attempts run out, and the edits go
    outcomes: { work: [fail, ok], verify: [fail, ok], changed: [fail, ok], tests: fail }
    path: [..., log_failure, progress, give_up, remove_edits, block, log_blocked]
    ending: blocked
  - name: a judge may allow a change to the tests
    inputs: { settings: { <<: *settings, test_changes: judge } }
    outcomes: { tests: fail, justify: [fail, ok] }
    outputs: { attempts: 2 }
  - name: a judge decides whether known failures may stay
    config: { tests: { known_failures: judge } }
    inputs: { done_checks: [./earlier] }
    outcomes: { verify: { outcome: fail, output: test_old expects 5, data: { known: [test_old] } }, excuse: [fail, ok] }
    path: [..., verify, excuse, log_failure, progress, work, verify, excuse, changed, ...]
    prompts: { verify: 'checks: ["./flag",["./earlier"]]', work#2: test_old expects 5 }
    ending: done
  - { name: a strict check that fails uses an attempt, outcomes: { strict: [fail, ok] }, outputs: { attempts: 2 } }
  - name: a commit that is refused takes its tick back
    outcomes: { commit: [stale, { outcome: fail, data: { refused: work } }, { outcome: fail, data: { refused: message } }, ok], untick: [fail, ok] }
    path: [..., commit, untick, unlog, verify, ..., unlog, log_failure, progress, work, ..., unlog, refused, tick, log_done, commit]
    ending: done
  - name: work that is rewritten after every check is blocked
    outcomes: { tests: { changes: true } }
    max: { tick: 2 }
    path: [..., tick, verify, ..., give_up, remove_edits, block, log_blocked]
  - name: a check that was red from the start blocks no task
    inputs: { red: make test }
    outcomes: { verify: { outcome: fail, data: { failed: make test } } }
    ending: failed
  - { name: a task that was edited meanwhile is not ticked, outcomes: { tick: fail }, ending: failed, outputs: { reason: edited } }
  - { name: a task that was edited meanwhile is not marked as blocked, outcomes: { work: blocked, block: fail }, ending: failed, outputs: { reason: edited } }
  - name: a missing file of rules is refused
    inputs: { settings: { <<: *settings, rules: RULES.md } }
    outcomes: { rules: fail }
    path: [satisfied, rules, no_rules]
  - name: the worker gets the end of PROGRESS.md, if that can be read
    outcomes: { progress: [{ data: { text: "- DONE: Add a parser" } }, fail, error], verify: [{ outcome: fail, output: a }, { outcome: fail, output: b }, ok] }
    prompts: { work#1: "DONE: Add a parser" }
    ending: done
