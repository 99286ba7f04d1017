defaults:
  inputs: { goal: Make it faster, measure: sh bench.sh, rounds: 1 }
  outcomes:
    first: { data: { median: 100, noise: 4 } }
    measure: { data: { median: 90, noise: 2 } }
    work: { data: { idea: Add a cache. } }
    nothing_left: fail

cases:
  - { name: a gain above the noise is kept, path: [..., verify, commit, keep, plot, summary, nothing_left], outputs: { best: 90 }, ending: done }
  - { name: it is not done with unchecked work in the files, outcomes: { nothing_left: ok }, ending: failed }
  - name: a gain within the noise is dropped, and the next worker hears of it
    inputs: { rounds: 2 }
    outcomes: { measure: { data: { median: 96, noise: 2 } } }
    prompts: { work#2: "Round 1: Add a cache. Dropped: 96 does not beat 100" }
    outputs: { best: 100 }
    ending: failed
  - { name: with --higher a lower number is dropped, inputs: { higher: true }, outputs: { commits: [] }, ending: failed }
  - { name: a worker that fails loses its round, outcomes: { work: fail }, path: [..., work, discard, undo, note, summary] }
  - { name: a worker that gives up ends the rounds, inputs: { rounds: 2 }, outcomes: { work: blocked }, path: [..., work, give_up, summary] }
  - { name: no change is no gain, outcomes: { changed: fail }, path: [..., changed, discard, ...] }
  - { name: a red gate drops the change, outcomes: { gates: fail }, path: [..., gates, discard, ...] }
  - { name: a changed test drops the change, outcomes: { tests: fail }, path: [..., tests, discard, ...] }
  - { name: a broken measure drops the change, outcomes: { measure: fail }, path: [..., measure, discard, ...] }
  - { name: a judge may drop the change, outcomes: { verify: fail }, path: [..., verify, discard, undo, note, plot, summary], ending: failed }
  - { name: a hook may drop the change, outcomes: { commit: fail }, path: [..., commit, discard, ...], ending: failed }
  - { name: a blocked measure blocks the run, outcomes: { measure: blocked }, ending: blocked }
  - { name: it needs a first result, outcomes: { first: fail }, path: [baseline, first], ending: failed }
  - { name: a blocked first measure blocks the run, outcomes: { first: blocked }, ending: blocked }
  - { name: the rounds have a limit, inputs: { rounds: 2 }, max: { round: 1 }, ending: blocked }
  - { name: it needs a round, inputs: { rounds: 0 }, path: [], ending: failed }
  - { name: it needs a repository, run: { git: false }, path: [], ending: failed }
