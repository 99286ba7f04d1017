description: Plan a feature as items, have you approve the plan, build each item with `task`, and review the whole

inputs:
  spec: What the feature is, or which file describes it
  parallel: { description: Items to work on at once, type: int, default: 1 }

defaults:
  worktree: true
  branch: "feature/{{ inputs.spec | subject | slug or run.id }}"

refuse:
  - { if: not config.autonomy.commit, reason: "`autonomy.commit` is false, and a feature is built as one commit for each item; set it to true" }
  - { if: inputs.parallel < 1, reason: --parallel must be at least 1 }

let:
  plan: |-
    {% for step in states.order.data.items %}{{ step.id }}: {{ step.title }}{% if step.after %} (after {{ step.after | join(', ') }}){% endif %}
    {{ step.body | trim | indent(4, true) }}
    {% endfor %}
  landed: "{{ states.items.data.items | selectattr('ending', 'eq', 'done') | map(attribute='item') | list }}"

outputs:
  plan: "{{ states.order.data.items }}"
  done: "{{ vars.landed | length }}"
  findings: "{{ states.review.data.findings }}"

states:
  # `resume --retry` runs this state again. Keep the first start, so that the review sees every commit.
  - { name: begin, set: { start: "{{ vars.start | default(run.base) }}", wishes: "{{ vars.wishes | default([]) }}" } }

  - name: plan
    agent: '{% include "prompts/feature-plan.md" %}'
    role: planner
    readonly: true
    consult: ["{{ inputs.spec }}"]
    returns: { items: [{ id: string, title: string, body: string, after: [string] }] }
    max: 10
  - name: order
    use: items.order
    with: { items: "{{ states.plan.data.items }}" }
    label: ""
    on: { ok: [{ if: not states.plan.data.items, to: plan }, approve], fail: plan }

  - name: approve
    ask: "{{ vars.plan }}\nBuild it this way?"
    choices: ["yes", change, "no"]
    on: { ok: items, change: changes }
  - { name: changes, ask: What should change in the plan?, answer: text }
  - { name: note_changes, set: { wishes: "{{ vars.wishes + [states.changes.data.choice] }}" }, on: { ok: plan } }

  - name: items
    call: task
    each: "{{ states.order.data.items }}"
    after: "{{ item.after }}"
    parallel: "{{ inputs.parallel }}"
    with: { task: '{% include "prompts/feature-item.md" %}' }
    queue: ./items/try.yaml
    then: ./items/land.yaml
    tries: 2
    on: { fail: unfinished }

  - name: review
    call: review
    with: { since: "{{ vars.start }}", intent: "{{ inputs.spec }}", fix: true }
    on: { ok: done }

  - name: unfinished
    use: show
    with: { text: '{% include "items/unfinished.txt" %}' }
    label: ""
    on: { ok: blocked }
