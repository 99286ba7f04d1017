defaults:
  inputs: { since: main, place: "a.py:3", problems: [It is slow, It leaks] }

cases:
  - { name: a judge that finds nothing refutes it, prompts: { check: It leaks }, outputs: { confirmed: false } }
  - name: a judge that finds it says what is wrong
    outcomes: { check: { outcome: fail, data: { problem: The file stays open } } }
    outputs: { confirmed: true, problem: The file stays open }
  - { name: it stands if the judge gives no answer, outcomes: { check: fail }, outputs: { confirmed: true, problem: It is slow It leaks } }
