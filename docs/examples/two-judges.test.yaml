defaults:
  inputs: { task: Add a cache }

cases:
  - name: after the second refuses, both judge the new work
    outcomes: { second: [{ outcome: fail, reason: It never expires }, ok] }
    path: [implement, gates, first, second, implement, gates, first, second, commit]
    prompts: { implement#2: It never expires }
    prompts_lack: { first: It never expires }
  - { name: one refusal is enough, outcomes: { implement: [fail, ok], gates: [fail, ok], first: fail }, ending: blocked }
  - { name: a hook may refuse the commit, outcomes: { commit: fail }, ending: failed }
