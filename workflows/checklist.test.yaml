defaults:
  config: { gates: [make test] }
  outcomes:
    next: [&one { data: { left: 1, task: { title: Add a flag } } }, &none { data: { left: 0 } }]
    task: { data: { attempts: 1 } }

cases:
  - name: tasks are taken until none is open
    outcomes: { next: [*one, *one, *none] }
    path: [begin, survey, next, baseline, remember, warn, task, count_done, next, baseline, remember, warn, task, count_done, next, recount, log_end, show_end, tell_end]
    ending: done
    prompts: { task: Add a flag, log_end: "LOOP END: 2 done, 0 blocked, 0 left" }
  - { name: --list only shows the tasks, inputs: { list: true }, path: [begin, survey, list], ending: done }
  - name: a blocked task is reported, and the run ends blocked
    outcomes: { task: &blocked { outcome: blocked, data: { reason: it gave up } } }
    prompts: { tell_blocked: Add a flag - it gave up }
    ending: blocked
  - { name: a blocked task blocks the run even if notifying fails, outcomes: { task: *blocked, tell_blocked: fail, tell_end: fail }, ending: blocked }
  - { name: a blocked task blocks the run even with no notifier, outcomes: { task: *blocked, tell_blocked: error, tell_end: error }, ending: blocked }
  - { name: the run is done even with no notifier, outcomes: { tell_end: error }, ending: done }
  - { name: the run is done even if notifying fails, outcomes: { tell_end: fail }, ending: done }
  - name: a task that was edited is read again
    outcomes: { task: { outcome: fail, data: { reason: edited } } }
    path: [..., task, next, recount, ...]
  - name: a check that was red from the start pauses the run
    outcomes: { baseline: { data: { red: true, failed: make test } }, task: fail }
    prompts: { red: "`make test` was red from the start" }
  - name: known failures of the project's check do not count as red
    outcomes: { baseline: &tolerable { data: { red: true, tolerable: true, failed: make test } } }
    prompts_lack: { task: "red: make test" }
  - name: known failures of a finished task's check do
    outcomes: { baseline: *tolerable, next: [{ data: { left: 1, task: { title: Add a flag }, done_checks: [make test] } }, *none] }
    prompts: { task: "red: make test" }
  - name: the summary has each task's remarks
    outcomes: { task: { data: { remarks: It is slow } } }
    prompts: { show_end: "Add a flag: It is slow" }
  - name: on a terminal, a missing check is asked for
    config: { gates: [] }
    run: { terminal: true }
    outcomes: { next: [&unchecked { data: { left: 1, unchecked: Add a flag } }, *one, *none], ask: make check }
    prompts: { task: make check }
  - name: without a terminal, a missing check is refused
    config: { gates: [] }
    outcomes: { next: *unchecked }
    path: [begin, survey, next, unchecked]
  - { name: a file that cannot be read is refused, outcomes: { survey: fail }, path: [begin, survey, unreadable] }
  - { name: an unknown way to notify is refused, inputs: { notify: pigeon }, path: [], ending: failed }
  - { name: even a list that grows has an end, outcomes: { next: *one }, max: { next: 2 }, ending: blocked }
