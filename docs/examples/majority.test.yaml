defaults:
  inputs: { task: Add a cache }

cases:
  - { name: one judge is outvoted, outcomes: { codex: fail }, path: [implement, gates, vote, commit], ending: done }
  - name: two judges send it back
    outcomes: { codex: [{ outcome: fail, reason: It never expires }, ok], gemini: [fail, ok] }
    prompts: { implement#2: It never expires }
    ending: done
  - { name: the attempts run out, outcomes: { implement: [fail, ok], gates: fail }, ending: blocked }
  - { name: a hook may refuse the commit, outcomes: { commit: fail }, ending: failed }
