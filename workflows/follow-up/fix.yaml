description: One fix of a pull request, as a `task`. The item is a conflict, the failed checks, or a reviewer's request

inputs:
  pull: { type: map }
  theirs: The commit of its base

outputs:
  # All of them, since a project's own `task` may have other outputs than the built-in one.
  task: "{{ states.task.data }}"

states:
  - { name: merge, if: "item.kind | default('') == 'conflict'", use: git.merge, with: { ours: HEAD, theirs: "{{ inputs.theirs }}" }, label: "" }
  # The rest of the merge becomes the base, so that the judge reads only how the conflicts were resolved.
  - name: rest
    if: states.merge.data.conflicts | length > 0
    call: ./items/stack.yaml
    with: { ranges: ["{{ states.merge.data.commit }}"] }
    label: ""
    on: { skipped: [{ if: states.merge.outcome == 'ok', to: done }, task] }
  - { name: apply, use: git.apply, with: { base: HEAD, tree: "{{ states.merge.data.tree }}" }, label: "" }

  - { name: task, call: task, with: { task: '{% include "prompts/follow-up.md" %}' }, label: "" }
  - name: markers
    if: states.merge.data.conflicts | length > 0
    run: '{% with paths = states.merge.data.conflicts %}{% include "items/no-markers.sh" %}{% endwith %}'
    label: no conflict marker is left
