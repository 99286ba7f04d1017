defaults:
  inputs: { task: Reject empty emails }
  config: { gates: [make test] }
  outcomes: { consult: skipped }

cases:
  - name: good work is checked, judged and committed
    path: [rubrics, baseline, work, rubric, changed, gates, tests, strict, scan, verify, accept, commit, record]
    ending: done
    prompts: { work: [Reject empty emails, make test], verify: Reject empty emails, commit: Reject empty emails }
    outputs: { attempts: 1, verified: 1/1 }

  - name: each kind of failure goes back to the worker
    config: { maxRetries: 5 }
    outcomes:
      work: [fail, ok]
      changed: [fail, ok]
      gates: [{ outcome: fail, output: 2 tests failed }, ok]
      verify: [{ outcome: fail, reason: spaces still pass }, ok]
      commit: [{ outcome: fail, data: { refused: work } }, ok]
    ending: done
    prompts: { work#4: 2 tests failed, work#5: spaces still pass }
    prompts_lack: { work#1: <failure> }
    outputs: { attempts: 6 }

  - name: the worker is told the rubrics and what was already failing
    config: { tests: { known_failures: allow } }
    outcomes:
      rubrics: { data: { candidates: [{ name: api, globs: [src/**], gates: [], text: 1. Validated }] } }
      baseline: { data: { red: true, tolerable: true, summary: test_old fails, output: 1 failed, log: base.log } }
    prompts: { work#1: [1. Validated, "matches `src/**`", test_old fails, base.log, may go on failing] }

  - name: an objection is repeated until the judge is satisfied
    config: { maxRetries: 4 }
    outcomes:
      gates: [ok, { outcome: fail, output: 2 tests failed, data: { log: gates.log } }, ok]
      verify: [{ outcome: fail, reason: spaces still pass }, { outcome: fail, reason: lint failed, data: { by_commands: true } }, ok]
      commit: [{ outcome: fail, data: { refused: work } }, ok]
    prompts: { work#3: [2 tests failed, gates.log, spaces still pass], work#4: [lint failed, spaces still pass] }
    prompts_lack: { work#2: <objection>, work#4: gates.log, work#5: spaces still pass }

  - name: a judge decides whether known failures may stay
    config: { tests: { known_failures: judge } }
    outcomes: { gates: &known { outcome: fail, output: test_old expects 5, data: { known: [test_old], summary: 1 failed } }, excuse: [fail, ok] }
    path: [..., gates, excuse, work, ..., gates, excuse, tests, ...]
    prompts: { excuse: [Reject empty emails, test_old], work#2: test_old expects 5, verify: "known failures: test_old" }
    outputs: { known_failures: [test_old] }
    ending: done

  - name: no judge excuses them unless the config says so
    config: { maxRetries: 0 }
    outcomes: { gates: *known }
    path: [..., gates, give_up]

  - name: a strict check that fails goes back to the worker
    outcomes: { strict: [{ outcome: fail, output: not in a clean checkout }, { data: { summary: test_new fails without the change } }] }
    path: [..., strict, work, ..., strict, scan, verify, ...]
    prompts: { work#2: not in a clean checkout, verify: test_new fails without the change }

  - name: caveats and remarks reach the user, and no judge
    outcomes: { work: { data: { caveats: ["caveat: it is slow"] } }, verify: { data: { remark: It is long } } }
    prompts: { commit: it is slow, remarks: [it is slow, It is long], record: [it is slow, It is long] }
    prompts_lack: { verify: it is slow }

  - name: a change to the tests needs a judge's approval
    outcomes: { tests: fail, justify: [fail, ok] }
    path: [..., tests, justify, work, ..., tests, justify, strict, ...]
    ending: done

  - name: a change to the tests can be forbidden
    inputs: { test_changes: forbid }
    config: { maxRetries: 0 }
    outcomes: { tests: fail }
    path: [..., work, rubric, changed, gates, tests, give_up]
    ending: blocked

  - name: work that is rewritten after its checks is checked again, at no cost
    outcomes: { verify: [{ changes: true }, ok], commit: [stale, ok] }
    path: [..., accept, recheck, ..., commit, recheck, ..., commit, record]
    outputs: { attempts: 1 }

  - name: work that is rewritten every time is checked a limited number of times
    outcomes: { commit: stale }
    path: [..., commit, give_up]
    ending: blocked

  - name: a refused message pauses, and costs no attempt
    outcomes: { commit: { outcome: fail, data: { refused: message } } }
    max: { reword: 1 }
    path: [..., commit, reword, commit, give_up]
    prompts: { reword: commit.message }

  - name: a named item is reported
    inputs: { task: "#12 Reject empty emails" }
    config: { backlog: { report: ./report } }
    prompts: { report: "id: 12" }
    prompts_lack: { commit: "#12" }

  - name: a failed report does not undo the commit
    inputs: { task: ABC-1 Reject empty emails }
    outcomes: { report: fail }
    path: [..., commit, report, unreported, record]
    ending: done

  - name: with a vault, failures become a note
    outcomes: &lesson { consult: ok, gates: [fail, ok] }
    path: [consult, ..., record, distill, hand_off]
    ending: done
  - name: an accepted known failure is not the lesson
    config: { tests: { known_failures: judge } }
    outcomes: { consult: ok, gates: { <<: *known, reason: only known }, verify: [{ outcome: fail, reason: spaces still pass }, ok], distill: ok }
    prompts: { distill: "emails: spaces still pass" }
  - { name: the task is done even if memory fails, outcomes: { <<: *lesson, distill: fail, hand_off: fail }, ending: done }
  - { name: the task is done even if memory is blocked, outcomes: { <<: *lesson, distill: blocked, hand_off: blocked }, ending: done }
  - { name: the task is done even if memory has an error, outcomes: { <<: *lesson, distill: error, hand_off: error }, ending: done }

  - name: a worker that gives up is noted in the vault
    outcomes: &given_up { consult: ok, work: blocked }
    path: [consult, rubrics, baseline, work, give_up, hand_off]
    ending: blocked
  - name: its whole reason is noted, although an earlier attempt failed
    outcomes:
      consult: ok
      gates: fail
      hand_off: ok
      work: [ok, { outcome: blocked, reason: "the agent gave up: there is no schema\nfor the table" }]
    prompts: { hand_off: for the table }
  - { name: the run stays blocked if noting it fails, outcomes: { <<: *given_up, hand_off: fail }, ending: blocked }
  - name: a question stops the task at once
    outcomes: { work: { data: { question: Which zone? } } }
    path: [..., work, asks, give_up, ...]
    outputs: { question: Which zone? }
    ending: blocked
  - name: a dispute that nobody can decide is passed over
    outcomes: { work: { data: { dispute: test_a.py } } }
    outputs: { dispute: "" }
    ending: done
  - name: a task that needs no change is checked and judged, and makes no commit
    outcomes: { work: &unchanged { data: { unchanged: it is there } }, untouched: fail }
    path: [..., untouched, gates, ..., verify, accept, record, ...]
    prompts: { verify: The diff is empty }
    outputs: { unchanged: true, commit: "" }
  - name: a worker that says so and has changed files is treated like any other
    outcomes: { work: *unchanged, untouched: ok }
    path: [..., untouched, changed, ..., commit, ...]
