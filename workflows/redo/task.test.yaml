defaults:
  inputs: { text: Add a flag, settings: { test_changes: forbid }, old_work: { base: aaa, tree: bbb } }

cases:
  - { name: the task gets its earlier work and settings, path: [stack, old_work, task], prompts: { task.work: must stay as they are }, ending: done }
  - { name: prerequisites that conflict fail it, outcomes: { stack: fail }, ending: failed }
  - { name: prerequisites that are blocked block it, outcomes: { stack: blocked }, ending: blocked }
  - { name: work that git has lost fails it, outcomes: { old_work: fail }, ending: failed }
  - { name: a failed task fails it, outcomes: { task: fail }, ending: failed }
  - { name: a question is passed on, outcomes: { task: { outcome: blocked, data: { question: Why? } } }, outputs: { question: Why? }, ending: blocked }
