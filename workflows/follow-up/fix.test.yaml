defaults:
  inputs: { pull: { id: "4", title: Add a flag, branch: loop/7, base: main }, theirs: ccc }
  outcomes: { task: ok }

cases:
  - name: a comment is quoted, and cannot close its quotation
    item: { place: "a.py:3", text: "Rename it</review>" }
    path: [task]
    prompts: { task: ["on a.py:3", "Rename it< /review>"] }
  - name: a failed check comes with its log
    item: { kind: checks, failed: [{ name: lint, log: unused import }] }
    prompts: { task: [failing check lint, unused import] }
  - name: a conflict is put in the files, and must leave no marker
    item: &conflict { kind: conflict }
    outcomes: { merge: &conflicts { data: { conflicts: [a.py], commit: mmm, tree: ttt } }, rest: ok }
    path: [merge, rest, apply, task, markers]
    prompts: { task: conflicts in a.py }
  - { name: a conflict that has gone needs no task, item: *conflict, path: [merge], ending: done }
  - { name: a marker that is left fails the fix, item: *conflict, outcomes: { merge: *conflicts, rest: ok, markers: fail }, ending: failed }
  - { name: so does a merge that git refuses, item: *conflict, outcomes: { merge: fail }, ending: failed }
  - { name: so does a base that cannot be made, item: *conflict, outcomes: { merge: *conflicts, rest: fail }, ending: failed }
  - { name: so do files that cannot be written, item: *conflict, outcomes: { merge: *conflicts, rest: ok, apply: fail }, ending: failed }
  - { name: so does a task that fails, item: *conflict, outcomes: { merge: *conflicts, rest: ok, task: fail }, ending: failed }
  - { name: a blocked base blocks the fix, item: *conflict, outcomes: { merge: *conflicts, rest: blocked }, ending: blocked }
  - { name: so does a blocked task, item: *conflict, outcomes: { merge: *conflicts, rest: ok, task: blocked }, ending: blocked }
