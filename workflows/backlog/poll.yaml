description: One look at the backlog. It works on the items that are ready or have a reply, and follows up the drafts

inputs:
  settings: { description: "The inputs of `backlog`, with `cap`, `journal` and `vault`", type: map }
  tried: { description: The ids of the items that this run could not finish, type: list, default: [] }
  answered: { description: The ids of the replies that it has acted on, type: list, default: [] }

let:
  drafts: "{{ config.backlog.writeback == 'draft-pr' }}"
  chosen: "{{ (states.replies.data.items + states.list.data.items)[:inputs.settings.cap] }}"
  ended: "{{ states.items.data.items }}"
  # Once the tracker has an item as blocked, its label decides when it is tried again.
  labelled: "{{ states.list.data.skipped | selectattr('skipReason', 'eq', 'blocked') | map(attribute='id') | list }}"

outputs:
  worked: "{{ vars.ended | length > 0 }}"
  tried: >-
    {{ inputs.tried | reject('in', vars.labelled) | list
    + vars.ended | selectattr('then.result', 'eq', 'escalated') | map(attribute='item.id') | list }}
  answered: "{{ (inputs.answered + vars.ended | map(attribute='item') | selectattr('reply', 'defined') | map(attribute='reply') | list)[-200:] }}"

states:
  - { name: base, if: vars.drafts, use: git.fetch, with: { branch: "{{ config.backlog.base or config.base or '' }}" }, label: "" }
  - name: list
    use: backlog.list
    with:
      file: "{{ inputs.settings.file }}"
      section: "{{ inputs.settings.section }}"
      limit: "{{ inputs.settings.cap }}"
      base: "{{ states.base.data.commit }}"
      except: "{{ inputs.tried }}"
    label: ""
  - name: replies
    if: inputs.settings.file == ''
    use: backlog.replies
    with: { items: "{{ states.list.data.skipped }}", except: "{{ inputs.answered }}" }
    label: ""
    on: { ok: [{ if: not vars.chosen, to: follow_up }, baseline] }

  - name: baseline
    use: gates.baseline
    with: { commands: "{{ config.gates }}", tree: "{{ states.base.data.commit }}" }
    label: gates, before any work
    on: { ok: [{ if: states.baseline.data.red and not states.baseline.data.tolerable, to: red }, items] }
  - { name: red, use: fail, with: { reason: "the gates are red before any work: {{ states.baseline.data.summary }}" }, label: "" }

  - name: items
    call: ./item.yaml
    each: "{{ vars.chosen }}"
    after: "{{ item.after | default([]) }}"
    parallel: "{{ inputs.settings.parallel }}"
    from: "{{ item.stackedOn.commit if vars.drafts and item.stackedOn is defined else states.base.data.commit }}"
    while: ./offered.yaml
    every: "{{ inputs.settings.every }}"
    queue: ./items/try.yaml
    then: ./backlog/land.yaml
    tries: 2
    with:
      file: "{{ inputs.settings.file }}"
      section: "{{ inputs.settings.section }}"
      target: "{{ states.base.data.branch }}"
      journal: "{{ inputs.settings.journal }}"
      vault: "{{ inputs.settings.vault }}"
      old_work: "{{ item.work | default({}) }}"
      old_tests: "{{ item.tests | default([]) if item.work | default({}) else [] }}"
      watch: true
    on: { fail: lessons }
  - { name: lessons, if: inputs.settings.vault, commit: "docs: update the hand-off", only: vault, label: "", on: { fail: follow_up } }

  # A draft that needs a person has said so itself, and does not slow the polls down.
  - name: follow_up
    if: config.pull_request.command | default('', true) != ''
    call: ./follow-up.yaml
    with: { wait: 0s }
    label: ""
    on: { blocked: done }
