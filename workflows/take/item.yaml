description: Put one item on the caller's branch. If it conflicts or fails the gates there, offer to have an agent make it fit

inputs:
  resolve: { description: Do not ask first, type: bool, default: false }

outputs:
  resolved: "{{ states.task.visits > 0 }}"
  reason: "{{ '' if states.task.visits else states.land.data.reason }}"

states:
  - name: land
    call: ./items/land.yaml
    with: { base: "{{ item.commits.base }}", commit: "{{ item.commits.commit }}", outputs: "{{ item.outputs }}" }
    label: ""
    on: { ok: done, fail: [{ if: "states.land.data.reason is startingwith('the same change has landed')", to: done }, offer] }
  - name: offer
    if: not inputs.resolve
    ask: |-
      Item {{ item.number }} ({{ item.title }}) does not fit on your branch: {{ (states.land.data.reason | oneline)[:400] }}
      Nothing has changed yet. Have an agent resolve that, and run every check again?

  - { name: apply, use: git.apply, with: { base: "{{ item.commits.base }}", tree: "{{ item.commits.commit }}" } }
  - name: task
    call: task
    with: { task: '{% include "prompts/take-resolve.md" %}' }
  - name: markers
    if: states.apply.data.conflicts | length > 0
    run: '{% with paths = states.apply.data.conflicts %}{% include "items/no-markers.sh" %}{% endwith %}'
    label: no conflict marker is left
