defaults:
  inputs: { subject: Fix it, result: verified }

cases:
  - { name: a result is noted and committed, path: [latest, question, commit], ending: done, prompts: { latest: "Fix it: verified" } }
  - { name: a failure also goes in the ledger, inputs: { symptom: It hangs }, prompts: { ledger: It hangs } }
