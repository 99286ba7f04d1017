defaults:
  inputs: { outputs: {}, base: aaa, commit: bbb }

cases:
  - { name: on its own base it just lands, outcomes: { land: { data: { sha: bbb } } }, path: [rebase, land], outputs: { commit: bbb } }
  - { name: on a new base it is gated first, outcomes: { rebase: &moved { data: { moved: true } } }, path: [rebase, rubric, gates, land_rebased], ending: done }
  - { name: a task that is not done lands nothing, inputs: { ending: blocked }, path: [], outputs: { commit: "" } }
  - { name: a conflict is undone, outcomes: { rebase: fail }, path: [rebase, undo], ending: failed }
  - { name: a refused landing is undone, outcomes: { land: fail }, path: [..., undo], ending: failed }
  - { name: a refused landing on a new base is undone, outcomes: { rebase: *moved, land_rebased: fail }, path: [..., undo], ending: failed }
  - { name: a red gate is undone, outcomes: { rebase: *moved, gates: fail }, path: [..., gates, undo], ending: failed }
  - name: a failing test that was not accepted is undone
    inputs: { outputs: { known_failures: [old] } }
    outcomes: { rebase: *moved, gates: { data: { known: [old, new] } } }
    path: [..., gates, undo]
