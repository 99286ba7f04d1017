defaults:
  inputs: { test: pytest tests/test_queue.py }
  outcomes: { reproduce: { outcome: fail, output: run 7 of 20 failed } }

cases:
  - name: it is fixed only when every run passes
    outcomes: { steady: [{ outcome: fail, output: run 19 of 20 failed }, ok] }
    path: [reproduce, fix, steady, fix, steady, review, commit]
    prompts: { fix#1: run 7 of 20, fix#2: run 19 of 20, steady: seq 20 }
  - { name: a test that never fails is left alone, outcomes: { reproduce: ok }, path: [reproduce], ending: failed }
  - { name: attempts run out, outcomes: { fix: [fail, ok], review: fail }, ending: blocked }
  - { name: a hook may refuse the commit, outcomes: { commit: fail }, ending: failed }
