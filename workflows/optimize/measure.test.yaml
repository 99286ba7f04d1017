defaults:
  inputs: { command: ./bench }

cases:
  - name: it gives the median and the range of the last numbers
    outcomes: { sample: [{ output: "run 1: 12 ms" }, { output: "run 2: 10 ms" }, { output: "30" }, { output: "11" }, { output: "13" }] }
    outputs: { median: 12, noise: 20 }
    ending: done
  - { name: too few samples are no result, outcomes: { sample: { output: "1" } }, max: { sample: 2 }, ending: blocked }
  - { name: a command that fails has no result, outcomes: { sample: fail }, ending: failed }
  - { name: a command that prints no number has no result, outcomes: { sample: { output: fast }, no_number: fail }, ending: failed }
  - { name: no number is a failure however it is reported, outcomes: { sample: { output: fast } }, ending: failed }
