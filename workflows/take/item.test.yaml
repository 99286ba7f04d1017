defaults:
  item: { number: 2, title: Add a flag, commits: { base: aaa, commit: bbb }, notes: [], item: null, inputs: { task: Add a flag }, outputs: {} }
  outcomes:
    land: { outcome: fail, data: { reason: it conflicts } }
    apply: { data: { conflicts: [app.py] } }

cases:
  - { name: an item that fits lands, outcomes: { land: ok }, path: [land], outputs: { resolved: false } }
  - { name: a change that is there already is done, outcomes: { land: { outcome: fail, data: { reason: the same change has landed } } }, path: [land], ending: done }
  - { name: a blocked landing blocks it, outcomes: { land: blocked }, ending: blocked }
  - name: a conflict is resolved if the user agrees
    path: [land, offer, apply, task, markers]
    prompts: { offer: it conflicts, task.work: [Add a flag, app.py] }
    outputs: { resolved: true }
  - { name: --resolve does not ask, inputs: { resolve: true }, path: [land, apply, task, markers] }
  - { name: the user may decline, outcomes: { offer: "no" }, path: [land, offer], ending: failed }
  - { name: work that git has lost fails, outcomes: { apply: fail }, ending: failed }
  - { name: a failed task fails it, outcomes: { task: fail }, ending: failed }
  - { name: a blocked task blocks it, outcomes: { task: blocked }, ending: blocked }
  - { name: a marker that is left fails it, outcomes: { markers: fail }, ending: failed }
