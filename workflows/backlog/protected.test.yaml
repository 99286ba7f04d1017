defaults:
  item: { title: Add a flag, body: "" }
  inputs: { tests: [t.py], green: false }

cases:
  - { name: the task names its tests, outcomes: { task: ok }, prompts: { task: [Add a flag, t.py] }, ending: done }
  - { name: it ends as the task does, outcomes: { task: blocked }, ending: blocked }
  - { name: also if that fails, outcomes: { task: fail }, ending: failed }
