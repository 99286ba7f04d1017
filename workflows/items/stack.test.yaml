defaults:
  inputs: { ranges: [a..b] }

cases:
  - { name: the commits land, outcomes: { stack: { data: { commit: ccc } } }, prompts: { land: "commit: ccc" }, ending: done }
  - { name: commits that the branch has already are nothing to do, outcomes: { stack: skipped }, path: [], ending: done }
  - { name: a conflict fails, outcomes: { stack: fail }, ending: failed }
  - { name: a refused landing fails, outcomes: { land: fail }, ending: failed }
