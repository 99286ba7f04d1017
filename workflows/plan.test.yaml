defaults:
  inputs: { plan: Make the page load in a second, max_iterations: 4 }

cases:
  - name: a plan that is met ends the loop
    path: [start, recall, work, checks, scan, verify, met, remarks]
    ending: done
    prompts: { work: Make the page load, verify: Make the page load }
  - name: each failure is kept for the next worker
    outcomes: { recall: [fail, ok], work: [fail, ok], checks: [fail, ok], verify: [{ outcome: fail, reason: It takes two }, ok] }
    prompts: { remember#3: It takes two }
    outputs: { iterations: 4 }
  - name: an objection outlasts a later failure
    outcomes: { checks: [ok, { outcome: fail, data: { log: checks.log } }, ok], verify: [{ outcome: fail, reason: It takes two }, ok] }
    prompts: { work#3: [It takes two, checks.log] }
    prompts_lack: { work#2: <objection> }
  - { name: the rounds run out, outcomes: { verify: fail }, ending: blocked, outputs: { iterations: 4 } }
  - { name: the worker gives up, outcomes: { work: blocked }, ending: blocked }
  - name: work that changes after its checks is never taken as met
    outcomes: { verify: { changes: true } }
    path: [..., verify, met, checks, scan, verify, ...]
    ending: blocked
