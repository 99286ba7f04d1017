defaults:
  inputs: { outputs: {}, base: aaa, commit: bbb }

cases:
  - { name: it gives the tree that passed, outcomes: { land: { data: { tree: ccc } } }, outputs: { tree: ccc }, ending: done }
  - { name: a conflict among the items ahead fails, outcomes: { ahead: fail }, path: [ahead], ending: failed }
  - { name: items ahead that are blocked block it, outcomes: { ahead: blocked }, ending: blocked }
  - { name: a red gate fails, outcomes: { land: fail }, ending: failed }
  - { name: a blocked landing blocks it, outcomes: { land: blocked }, ending: blocked }
