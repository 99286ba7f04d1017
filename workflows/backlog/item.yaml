description: One item, in a worktree of its own. Its tests are written by another agent, and then it is a `task`

inputs:
  file: { description: The backlog's document, default: "" }
  finished_by: { description: The run whose work the user has chosen to redo, default: "" }
  target: { description: The branch that a draft is for, default: "" }
  stack: { description: Ranges of commits to build on, type: list, default: [] }
  old_work: { description: "The `base` and the `tree` of an earlier try to go on from", type: map, default: {} }
  old_tests: { description: The tests that were written for that try, type: list, default: [] }

let:
  # A draft starts from one prerequisite. The others are not on its branch yet.
  ranges: >-
    {{ inputs.stack + ([item.stackedOn.commit] if item.stackedOn is defined else [])
    + (run.awaited | map(attribute='commit') | select | list if inputs.target else []) }}
  named: "{{ states.written.data.tests | select('in', states.task.data.task.dispute | default('')) | list }}"
  disputed: "{{ vars.named or states.written.data.tests }}"
  ruling: >-
    {% if states.dispute.visits %}the worker disputed the tests, and a judge
    {{ 'had them corrected' if states.dispute.outcome == 'ok' else 'upheld them' }}: {{ states.dispute.data.reason | oneline }}{% endif %}
  undone: >-
    {% if states.written.data.files | length > states.written.data.tests | length %}the tester's changes to files that are not tests
    were undone; `tests.paths` names more tests{% endif %}

outputs:
  notes: "{{ [vars.fallback, vars.undone, vars.ruling, 'its tests passed before any work' if states.format.outcome == 'ok' else ''] | select | list }}"
  tests: "{{ states.written.data.tests }}"
  task: "{{ states.task.data.task or {} }}"
  question: "{{ states.task.data.task.question | default('') }}"
  known_failures: "{{ states.task.data.task.known_failures | default([], true) }}"

states:
  - name: begin
    set: { fallback: "" }
  - name: wanted
    use: backlog.unfinished
    with: { id: "{{ item.key | default(item.id) }}", file: "{{ inputs.file }}", except: "{{ inputs.finished_by }}" }
    label: ""
  - { name: stack, if: vars.ranges | length > 0, call: ./items/stack.yaml, with: { ranges: "{{ vars.ranges }}" }, label: "" }
  - name: old_tests
    if: inputs.old_tests | length > 0 and config.tests.author != 'none'
    use: git.apply
    with: { <<: &old_work { base: "{{ inputs.old_work.base }}", tree: "{{ inputs.old_work.tree }}" }, only: "{{ inputs.old_tests }}" }
    label: ""
    on: { ok: [{ if: config.tests.author == 'none', to: old_work }, { if: config.tests.author == 'subagent', to: tester }, has_codex] }

  - name: has_codex
    if: config.tests.author == 'codex-plugin'
    run: command -v codex || { echo codex is not installed; exit 1; }
    label: ""
    on: { fail: fall_back }
  - name: codex
    if: config.tests.author in ['codex-cli', 'codex-plugin']
    agent: &spec '{% include "prompts/backlog-tests.md" %}'
    role: codex_tester
    consult: &subject "{{ item.title }}\n{{ item.body }}"
    on: { fail: fall_back, blocked: fall_back, error: fall_back }
  - name: codex_wrote
    use: work.changed
    label: ""
    on:
      ok: [{ if: states.codex_wrote.data.tests | length > 0, to: written }, fall_back]
      fail: [{ if: "'NO TESTS:' in states.codex.output", to: old_work }, fall_back]
  - name: fall_back
    set:
      fallback: >-
        the test author fell back from {{ config.tests.author }} to subagent:
        {{ (states.has_codex.output if states.has_codex.outcome == 'fail' else states.codex.reason or 'it wrote no test') | oneline }}
  - { name: start_over, use: work.restore, label: "" }

  - name: tester
    agent: *spec
    role: tester
    consult: *subject
    max: "{{ 1 + config.maxRetries }}"
    # If the tester gives up, continue. The worker decides whether the item can be done.
    on: { blocked: written }
  - { name: written, use: work.changed, label: "", on: { fail: old_work } }
  - { name: only_tests, if: vars.undone != '', use: work.restore, with: { except: "{{ states.written.data.tests }}" }, label: "" }
  # Run the gates now, so that a formatter among them can rewrite the new tests before they are protected.
  # The tests are expected to fail here.
  - name: format
    if: states.written.data.tests | length > 0
    use: gates
    with: { known_failures: "{{ 'forbid' if config.tests.known_failures == 'forbid' else 'allow' }}", confirm: false }
    label: ""
    on: { fail: old_work }

  - name: old_work
    if: inputs.old_work | length > 0
    use: git.apply
    with: { <<: *old_work, except: "{{ states.written.data.tests + (inputs.old_tests if states.old_tests.outcome == 'ok' else []) }}" }
    label: earlier work
  - name: task
    call: ./protected.yaml
    with: { tests: "{{ states.written.data.tests }}", green: "{{ states.format.outcome == 'ok' }}", ruling: "{{ states.dispute.outcome }}" }
    max: 2
    label: ""
    on: { ok: done, blocked: [{ if: "states.task.data.task.dispute | default('') != ''", to: dispute }, blocked] }

  # The judge is told which files are disputed, and not why.
  - { name: dispute, judge: '{% include "prompts/test-dispute.md" %}', on: { fail: task } }
  - { name: before, use: work.save, label: "" }
  - { name: correct, agent: '{% include "prompts/test-correction.md" %}', role: tester, on: { fail: only_corrections, blocked: only_corrections } }
  - name: only_corrections
    use: work.restore
    with: { tree: "{{ states.before.data.tree }}", except: "{{ vars.disputed }}" }
    label: ""
    on: { ok: task }
