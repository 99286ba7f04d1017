defaults:
  inputs: { since: main }
  outcomes: { correctness: &clean { data: { findings: [] } }, security: *clean, tests: *clean }

cases:
  - { name: a clean change has nothing to confirm, path: [reviewers], outputs: { findings: [], gaps: [] }, ending: done }
  - name: only confirmed findings are returned
    outcomes: &reported
      security: { outcome: fail, data: { findings: [{ place: "a.py:3", problem: Unchecked }, { place: "a.py:9", problem: Slow }] } }
      confirm: { data: { items: [{ outputs: &real { place: "a.py:3", confirmed: true } }, { outputs: { place: "a.py:9", confirmed: false } }] } }
    outputs: { findings: [*real], gaps: [] }
    ending: done
  - name: a reviewer that fails with no finding leaves a gap
    outcomes: { tests: { outcome: fail, reason: It timed out, data: { findings: [] } } }
    outputs: { gaps: [It timed out] }
  - { name: findings that cannot be checked fail it, outcomes: { <<: *reported, confirm: fail }, ending: failed }
  - { name: a check that is blocked blocks it, outcomes: { <<: *reported, confirm: blocked }, ending: blocked }
