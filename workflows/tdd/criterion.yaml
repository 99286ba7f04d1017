description: One acceptance criterion through red, green, refactor, validate and commit

inputs:
  request: { default: "" }
  taken_over: { description: The request in a checkpoint, default: "" }
  criterion: What must hold
  claimed: { description: A checkpoint says that it already holds, type: bool }
  earlier_tests: { description: The red tests of earlier criteria, type: list }
  test_changes: judge, forbid or allow
  progress: { type: map }
  max: { type: int }

outputs: { tests: "{{ states.wrote.data.tests }}", files: "{{ states.changed.data.files }}" }

requires: &evidence [{ any: [gates, recheck] }, intact, { any: [tests, justify] }, verify]

states:
  - name: publish
    call: ./publish.yaml
    with: { progress: "{{ inputs.progress }}", request: "{{ inputs.request or inputs.taken_over }}", max: "{{ inputs.max }}" }
    label: ""
    on: { ok: [{ if: inputs.claimed, to: recheck }, red] }

  - name: red
    agent: '{% include "prompts/tdd-red.md" %}'
    max: &attempts "{{ 1 + config.maxRetries }}"
    patience: 2
  - { name: wrote, use: work.changed, on: { fail: recheck } }
  # If the gates still pass, the criterion may already be met. The judge decides whether it is.
  - { name: fails, use: gates, expect: fail, label: gates are red, on: { fail: recheck } }

  - name: green
    agent: '{% include "prompts/tdd-green.md" %}'
    protect: &red_tests ["{{ (inputs.earlier_tests + states.wrote.data.tests) | map('glob') | list }}"]
    max: *attempts
    patience: 2
  - { name: passes, use: gates, label: gates are green, on: { fail: green } }

  - { name: before, use: work.save, label: "" }
  - name: refactor
    agent: '{% include "prompts/tdd-refactor.md" %}'
    protect: *red_tests
    optional: true
    on: { fail: roll_back, blocked: roll_back }
  - { name: gates, use: gates, on: { ok: intact, fail: roll_back } }
  - { name: roll_back, use: work.restore, with: { tree: "{{ states.before.data.tree }}" } }
  - name: recheck
    use: gates
    max: "{{ 12 + 3 * config.maxRetries }}"
    on: { fail: &again [{ if: states.fails.outcome == 'ok', to: green }, red] }

  # `protect` works on whole files, so it cannot cover a new test inside a source file.
  # This state checks that such a test has not been removed or skipped.
  - name: intact
    use: tests.original
    with: { since: "{{ states.wrote.data.tree }}", gates: "{{ config.gates if states.fails.outcome == 'ok' else [] }}", allow: "{{ states.fails.outcome != 'ok' }}" }
    on: { fail: *again }
  - name: tests
    use: tests.original
    with: { allow: "{{ inputs.test_changes == 'allow' }}" }
    on: { ok: rubric, fail: [{ if: inputs.test_changes == 'judge', to: justify }, red] }
  - name: justify
    judge: '{% with task = inputs.taken_over ~ inputs.request ~ "\n\nThe criterion at hand: " ~ inputs.criterion %}{% include "prompts/test-changes.md" %}{% endwith %}'
    on: { fail: red }
  - { name: rubric, use: rubric.select }
  - name: verify
    judge: '{% include "prompts/tdd-verify.md" %}'
    rubric: "{{ states.rubric.data.names }}"
    on: { fail: *again }

  - { name: changed, use: work.changed, requires: *evidence, label: "", on: { fail: done, stale: recheck } }
  - name: commit
    if: config.autonomy.commit
    commit: "{{ config.commit.message | render(subject=inputs.criterion | subject, task=inputs.criterion) }}"
    requires: *evidence
    on:
      ok: done
      skipped: keep
      stale: recheck
      fail: [{ if: states.commit.data.refused == 'message', to: reword }, { if: states.fails.outcome == 'ok', to: green }, red]
  - { name: keep, use: work.accept, label: "", on: { ok: done } }
  - name: reword
    use: pause
    with: { reason: "{{ failure }}\n\nSet `commit.message` in .loop/config.json, and resume with --reload." }
    max: 20
    on: { ok: commit }
