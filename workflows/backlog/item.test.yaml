defaults:
  item: { id: "7", title: Add a flag, body: It is called --dry }
  outcomes: { written: &test { data: { files: [t.py], tests: [t.py] } }, format: fail }

cases:
  - name: the tester writes from the item's words, before the worker
    path: [begin, wanted, tester, written, format, task]
    prompts: { tester: It is called --dry, task.task.work: [Add a flag, t.py] }
    ending: done
  - name: only its tests are kept, and tests that pass already are noted
    outcomes: { tester: [fail, ok], written: { data: { files: [t.py, a.py], tests: [t.py] } }, format: ok }
    prompts: { only_tests: t.py, task.task.verify: They passed before any work }
  - { name: a tester that gives up leaves it to the worker, outcomes: { tester: blocked, written: fail }, path: [..., tester, written, task] }
  - { name: one that keeps failing blocks the item, outcomes: { tester: fail }, ending: blocked }
  - { name: with no author the worker starts, config: { tests: { author: none } }, outcomes: { task: blocked }, path: [begin, wanted, task], ending: blocked }
  - { name: a failed task fails the item, outcomes: { task: fail }, ending: failed }
  - { name: an item that another run finished is left alone, outcomes: { wanted: fail }, path: [begin, wanted], ending: failed }
  - { name: Codex may write the tests, config: &codex { tests: { author: codex-cli } }, outcomes: { codex_wrote: *test }, path: [..., codex, codex_wrote, written, ...] }
  - name: the tester may say that no tests are needed
    config: *codex
    outcomes: { codex: { output: "NO TESTS: it is prose" }, codex_wrote: fail }
    path: [..., codex_wrote, task]
  - { name: the tester takes over if Codex is silent, config: *codex, outcomes: { codex_wrote: fail }, path: &fallback [..., fall_back, start_over, tester, ...] }
  - { name: the tester takes over if Codex writes no test, config: *codex, path: *fallback }
  - { name: the tester takes over if Codex times out, config: *codex, outcomes: { codex: fail }, path: *fallback }
  - { name: the tester takes over if Codex gives up, config: *codex, outcomes: { codex: blocked }, path: *fallback }
  - { name: the tester takes over if Codex cannot be run, config: *codex, outcomes: { codex: error }, path: *fallback }
  - { name: the tester takes over if Codex is not installed, config: { tests: { author: codex-plugin } }, outcomes: { has_codex: fail }, path: *fallback }
  - { name: prerequisites that conflict fail the item, inputs: &stack { stack: [a..b] }, outcomes: { stack: fail }, ending: failed }
  - { name: prerequisites that are blocked block the item, inputs: *stack, outcomes: { stack: blocked }, ending: blocked }
  - name: earlier tests go to the tester, and the rest of the earlier work to the worker
    inputs: &again { old_work: { base: aaa, tree: bbb }, old_tests: [test_old.py] }
    path: [..., old_tests, tester, ..., old_work, task]
    prompts: { old_tests: test_old.py, old_work: test_old.py }
  - { name: earlier tests that git has lost fail the item, inputs: *again, outcomes: { old_tests: fail }, ending: failed }
  - { name: earlier work that git has lost fails the item, inputs: *again, outcomes: { old_work: fail }, ending: failed }
  - name: a test that the judge finds wrong is corrected by the tester
    outcomes:
      written: &two { data: { files: [test_a.py, test_b.py], tests: [test_a.py, test_b.py] } }
      task: &disputes [{ outcome: blocked, data: { task: { dispute: "test_b.py, trust me" } } }, ok]
    path: [..., task, dispute, before, correct, only_corrections, task]
    prompts: { dispute: "are in: test_b.py\n" }
    ending: done
  - { name: a test that the judge upholds stays, outcomes: { written: *two, task: *disputes, dispute: fail }, path: [..., task, dispute, task] }
  - { name: the task goes on if the correction times out, outcomes: { written: *two, task: *disputes, correct: fail }, ending: done }
  - { name: the task goes on if the tester gives up the correction, outcomes: { written: *two, task: *disputes, correct: blocked }, ending: done }
