defaults:
  inputs: { task: Add a cache }

cases:
  - { name: the third attempt may pass, outcomes: { gates: [fail, fail, ok] }, path: [..., implement, gates, commit], ending: done }
  - { name: there is no fourth, outcomes: { implement: [fail, ok], gates: fail }, ending: blocked }
  - { name: a worker may give up, outcomes: { implement: blocked }, ending: blocked }
  - { name: a hook may refuse the commit, outcomes: { commit: fail }, ending: failed }
