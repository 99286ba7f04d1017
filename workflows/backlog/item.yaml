description: One item, in a worktree of its own. Its tests are written by another agent, and then it is a `task`

inputs:
  file: { description: The backlog's document, default: "" }
  finished_by: { description: The run whose work the user has chosen to redo, default: "" }

let:
  undone: >-
    {% if states.written.data.files | length > states.written.data.tests | length %}the tester's changes to files that are not tests
    were undone; `tests.paths` names more tests{% endif %}

outputs:
  notes: "{{ [vars.fallback, vars.undone, 'its tests passed before any work' if states.format.outcome == 'ok' else ''] | select | list }}"
  tests: "{{ states.written.data.tests }}"
  task: "{{ states.task.data.task or {} }}"

states:
  - name: begin
    set: { fallback: "" }
  - name: wanted
    use: backlog.unfinished
    with: { id: "{{ item.id }}", file: "{{ inputs.file }}", except: "{{ inputs.finished_by }}" }
    label: ""
    on: { ok: [{ if: config.tests.author == 'none', to: task }, { if: config.tests.author == 'subagent', to: tester }, has_codex] }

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
      fail: [{ if: "'NO TESTS:' in states.codex.output", to: task }, fall_back]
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
  - { name: written, use: work.changed, label: "", on: { fail: task } }
  - { name: only_tests, if: vars.undone != '', use: work.restore, with: { except: "{{ states.written.data.tests }}" }, label: "" }
  # Run the gates now, so that a formatter among them can rewrite the new tests before they are protected.
  # The tests are expected to fail here.
  - name: format
    if: states.written.data.tests | length > 0
    use: gates
    with: { known_failures: "{{ 'forbid' if config.tests.known_failures == 'forbid' else 'allow' }}" }
    label: ""
    on: { fail: task }

  - name: task
    call: ./protected.yaml
    with: { tests: "{{ states.written.data.tests }}", green: "{{ states.format.outcome == 'ok' }}" }
    label: ""
