description: Bring items of an earlier run onto your branch, with their prerequisites and their lessons. `loopcraft take` starts this

inputs:
  run: The id of that run
  item: { description: "An item's number or id; may be repeated", type: list }
  onto: { description: The branch that you are on, default: "" }
  resolve: { description: "If an item does not fit, have an agent resolve that without asking", type: bool, default: false }

# All is put together and checked in a worktree. Your branch moves last, in one step.
defaults:
  worktree: true
  branch: "take/{{ run.id }}"
  temporary: true

let:
  wanted: "{{ states.find.data.with_prerequisites | rejectattr('result', 'eq', 'taken') | list }}"
  changes: "{{ vars.wanted | selectattr('commits') | list }}"
  numbers: "{{ vars.wanted | map(attribute='number') | list }}"
  obstacle: '{% include "take/obstacle.txt" %}'

outputs:
  taken: "{{ vars.numbers if states.move.outcome == 'ok' else [] }}"

states:
  - { name: begin, set: { start: "{{ vars.start | default(run.base) }}" } }
  - { name: find, use: items.get, with: { run: "{{ inputs.run }}", items: "{{ inputs.item }}" }, label: "", on: { fail: impossible } }
  - name: overlap
    if: vars.obstacle == ''
    run: '{% include "take/overlap.sh" %}'
    sandbox: false
    label: ""
    on: { ok: [{ if: vars.obstacle != '', to: impossible }, { if: not vars.changes, to: done }, items] }
  - { name: impossible, use: refuse, with: { reason: "{{ vars.obstacle or failure }}" } }

  - name: items
    call: ./take/item.yaml
    each: "{{ vars.changes }}"
    with: { resolve: "{{ inputs.resolve }}" }
    stop_after: 1
    label: ""
  - { name: learn, use: items.learn, with: &items { run: "{{ inputs.run }}", items: "{{ vars.numbers }}" }, label: "" }
  - { name: lessons, commit: "docs: add what the items have learnt", only: vault, label: "" }

  # The record counts only once your branch has the commit that it names.
  - { name: record, use: items.review, with: { <<: *items, as: taken }, label: "" }
  - name: move
    run: '{% include "take/move.sh" %}'
    sandbox: false
    max: 20
    label: move your branch
    on: { ok: done, fail: [{ if: states.move.exit == 3, to: failed }, make_room] }
  - name: make_room
    use: pause
    with: { reason: "the items have passed, but git cannot update your checkout. See to this, and resume:\n{{ states.move.output }}" }
    on: { ok: move }

finally:
  - { name: summary, use: show, with: { text: '{% include "take/summary.txt" %}' }, label: "" }
