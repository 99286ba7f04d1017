defaults:
  item: { title: Add a flag, body: "" }
  inputs: { tests: [t.py], green: false }

cases:
  - { name: the task names its tests, outcomes: { task: ok }, prompts: { task: [Add a flag, t.py] }, ending: done }
  - { name: a blocked task blocks the item, outcomes: { task: blocked }, ending: blocked }
  - { name: a failed task fails the item, outcomes: { task: fail }, ending: failed }
