defaults:
  inputs: { since: main }
  outcomes: { find: { data: { findings: [], gaps: [] } } }

cases:
  - { name: a clean change is done, path: [resolve, find, summary], outputs: { findings: [] }, ending: done }
  - name: a confirmed finding is shown and fails the review
    outcomes: &confirmed { find: { data: { findings: [{ place: "a.py:3", problem: It reads any file }], gaps: [] } } }
    prompts: { summary: "- a.py:3: It reads any file" }
    ending: failed
  - name: a review with a gap is not done
    outcomes: { find: { data: { findings: [], gaps: [It timed out] } } }
    prompts: { summary: "not complete: It timed out" }
    ending: failed
  - name: with --fix, the findings become a task
    inputs: { fix: true }
    outcomes: { <<: *confirmed, fix: ok }
    prompts: { fix: "a.py:3: It reads any file", fixed: They are fixed }
    ending: done
  - { name: a fix that fails fails the review, inputs: { fix: true }, outcomes: { <<: *confirmed, fix: fail }, ending: failed }
  - { name: a fix that is blocked blocks the review, inputs: { fix: true }, outcomes: { <<: *confirmed, fix: blocked }, ending: blocked }
  - { name: findings that cannot be checked fail it, outcomes: { find: fail }, ending: failed }
  - { name: a check that is blocked blocks it, outcomes: { find: blocked }, ending: blocked }
  - name: it compares with the default branch
    inputs: { since: "" }
    outcomes: { default_branch: { output: origin/trunk } }
    prompts: { summary: since origin/trunk }
  - { name: it needs something to compare with, inputs: { since: "" }, outcomes: { default_branch: fail }, path: [default_branch, no_base] }
  - { name: it needs a branch that exists, outcomes: { resolve: fail }, path: [resolve, unknown_base] }
  - { name: it needs a repository, run: { git: false }, path: [], ending: failed }
