description: Drop the work of an earlier run's item, and remember why. `loopcraft reject` starts this

inputs:
  run: The id of that run
  item: The item's number or id
  reason: { description: What the item's next worker is told, default: "" }

let:
  entry: "{{ states.find.data.items | first | default({}) }}"
  name: "item {{ vars.entry.number }} ({{ vars.entry.title }})"
  obstacle: >-
    {% if states.find.data.in_checkout %}run {{ inputs.run }} worked in your checkout, so use git to undo it
    {%- elif vars.entry.result in ['running', 'paused'] %}{{ vars.name }} has not ended; wait for it, or resume its run
    {%- elif not vars.entry.agent_calls and not vars.entry.work %}{{ vars.name }} has no work to reject{% endif %}

states:
  - name: find
    use: items.get
    with: &item { run: "{{ inputs.run }}", items: ["{{ inputs.item }}"] }
    label: ""
    on: { ok: [{ if: vars.obstacle != '', to: impossible }, reopen], fail: impossible }
  - { name: impossible, use: refuse, with: { reason: "{{ failure if states.find.outcome == 'fail' else vars.obstacle }}" } }

  # Only the items of a backlog have a `ref`. Later runs take this one again, last.
  - name: reopen
    if: vars.entry.item is mapping and vars.entry.item.ref is defined
    use: backlog.remember
    with:
      id: "{{ vars.entry.key or vars.entry.id }}"
      file: "{{ vars.entry.item.file | default(vars.entry.inputs.file | default('')) }}"
      done: false
      rejected: "{{ inputs.reason or 'no reason was given' }}"
    label: ""
  - { name: record, use: items.review, with: { <<: *item, as: rejected, note: "{{ inputs.reason }}" }, label: "" }
  - name: summary
    use: show
    with:
      text: |-
        Rejected {{ vars.name }}.
        {%- if vars.entry.result == "taken" %} Your branch has it already; `git revert` takes it out.
        {%- elif vars.entry.commits %} `take` refuses it, and any item that depends on it. The run's own branch still has its commit.{% endif %}
        {%- if vars.entry.then.pr | default("") %} Close its draft yourself: {{ vars.entry.then.pr }}{% endif %}
        again:   loopcraft redo {{ inputs.run }} {{ vars.entry.number }}
    label: ""
