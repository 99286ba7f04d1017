description: Go on with an earlier run's item from its saved work, on a new branch. `loopcraft redo` starts this

inputs:
  run: The id of that run
  item: The item's number or id
  note: { description: The answer to the worker's question or a correction, default: "" }
  from_attempt: { description: "The attempt whose work to go on from [default: the latest]", type: int, default: 0 }

defaults:
  worktree: true
  branch: "redo/{{ run.id }}"
  # The item has a worktree of its own. This one only receives its commit.
  setup: false
  agents:
    codex_tester: "{{ 'codex' if config.tests.author == 'codex-plugin' else 'cmd:' ~ config.tests.codexCmd ~ ' {prompt} </dev/null' }}"

refuse:
  - { if: not config.autonomy.commit, reason: "`autonomy.commit` is false, and the work is kept as a commit; set it to true" }

let:
  entry: "{{ states.find.data.items | first | default({}) }}"
  is_backlog: "{{ vars.entry.item is mapping and vars.entry.item.ref is defined }}"
  drafts: "{{ vars.is_backlog and config.backlog.writeback == 'draft-pr' }}"
  awaited: "{{ states.find.data.with_prerequisites[:-1] | rejectattr('result', 'eq', 'taken') | list }}"
  stacked: "{{ vars.awaited | selectattr('commits') | list }}"
  last_draft: "{{ vars.stacked | selectattr('then.branch', 'defined') | list | last | default(none) if vars.drafts else none }}"
  ranges: "{% for other in vars.stacked %}{{ other.commits.base }}..{{ other.commits.commit }}\n{% endfor %}"
  work: "{{ vars.entry.attempts[inputs.from_attempt - 1] if inputs.from_attempt else (vars.entry.work if vars.entry.result != 'taken') or {} }}"
  question: "{{ vars.entry.cause if vars.entry.result == 'question' else none }}"
  notes: "{{ vars.entry.notes + ([{'text': inputs.note, 'question': vars.question, 'rejection': false}] if inputs.note and run.id not in vars.entry.redone_by else []) }}"
  asked: "{{ vars.notes | map(attribute='question') | select | list }}"
  told: "{{ {'notes': vars.notes, 'asked': vars.asked, 'has_work': vars.work | length > 0, 'caveats': vars.entry.caveats} }}"
  file: "{{ vars.entry.item.file | default(vars.entry.inputs.file | default('')) }}"
  result: "{{ (states.item.data.items + states.task.data.items) | first | default(none) }}"
  obstacle: '{% include "redo/obstacle.txt" %}'

outputs:
  commit: "{{ vars.result.then.commit if vars.result else '' }}"

states:
  # `resume --retry` starts here again, when the table has this run's own work and note.
  - name: find
    use: items.get
    with: &item { run: "{{ inputs.run }}", items: ["{{ inputs.item }}"] }
    label: ""
    on: { ok: [{ if: vars.obstacle != '', to: impossible }, base], fail: impossible }
  - { name: impossible, use: refuse, with: { reason: "{{ failure if states.find.outcome == 'fail' else vars.obstacle }}" } }
  - { name: base, if: vars.drafts, use: git.fetch, with: { branch: "{{ config.backlog.base or config.base or '' }}" } }
  - name: record
    use: items.review
    with: { <<: *item, as: redone, note: "{{ inputs.note }}" }
    label: ""
    on: { ok: [{ if: vars.is_backlog, to: reopen }, task] }

  - { name: reopen, use: backlog.remember, with: { id: "{{ vars.entry.key or vars.entry.id }}", file: "{{ vars.file }}", done: false }, label: "" }
  - name: item
    call: ./backlog/item.yaml
    each:
      - >-
        {{ dict(dict(vars.entry.item, rejected='', **vars.told),
        **({'stackedOn': {'branch': vars.last_draft.then.branch, 'commit': vars.last_draft.commits.commit}} if vars.last_draft else {})) }}
    parallel: 1
    from: "{{ item.stackedOn.commit if vars.drafts and item.stackedOn is defined else states.base.data.commit }}"
    then: ./backlog/land.yaml
    with:
      file: "{{ vars.file }}"
      target: "{{ states.base.data.branch }}"
      stack: "{{ vars.ranges | lines }}"
      old_work: "{{ vars.work }}"
      old_tests: "{{ vars.entry.outputs.tests | default([], true) if vars.work else [] }}"
    label: ""
    on: { ok: done, fail: blocked }

  - name: task
    call: ./redo/task.yaml
    each: ["{{ dict(vars.told, id=vars.entry.id, title=vars.entry.title) }}"]
    parallel: 1
    then: ./items/land.yaml
    with:
      text: '{% with entry = dict(vars.entry, notes=vars.notes) %}{% include "prompts/item-task.md" %}{% endwith %}'
      settings: "{{ vars.entry.inputs }}"
      stack: "{{ vars.ranges | lines }}"
      old_work: "{{ vars.work }}"
    label: ""
    on: { ok: done, fail: blocked }

finally:
  - { name: table, use: items.list, label: "" }
  - { name: summary, use: show, with: { text: '{% include "redo/summary.txt" %}' }, label: "" }
