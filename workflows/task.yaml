description: Make one change, check it with the gates and an isolated judge, and commit it

inputs:
  task:
    description: What to do
    live: true
  rubric:
    description: Grade by this rubric, not by those that match the changed files
    type: list
    default: []
    choices: "{{ run.rubrics }}"
  test_changes:
    description: What happens when the work breaks, removes or skips an existing test
    default: "{{ config.tests.changes or 'judge' }}"
    choices: [judge, forbid, allow]
  distill:
    description: After a cycle that had failures, turn them into a note in the vault; --no-distill does not
    type: bool
    default: true

outputs:
  commit: "{{ states.commit.data.sha }}"
  verified: "{{ states.verify.data.score }}"
  attempts: "{{ states.work.visits }}"

requires: &evidence [gates, { any: [tests, justify] }, verify]

states:
  # If the project has no vault, this state is skipped, and so are the later states that use the vault.
  - name: consult
    use: vault.search
    with: { query: "{{ inputs.task }}", limit: 3 }

  - name: work
    agent: '{% include "prompts/work.md" %}'
    max: "{{ 1 + (config.maxRetries if states.rubric.data.max_retries is none else states.rubric.data.max_retries) }}"
    patience: 2
    on: { exhausted: give_up, blocked: give_up }

  - name: rubric
    use: rubric.select
    with: { names: "{{ inputs.rubric }}" }

  - name: changed
    use: work.changed
    on: { fail: work }

  # The gates run before the judge because they cost nothing, and because a formatter among them may rewrite the work.
  - name: gates
    use: gates
    with: { commands: "{{ states.rubric.data.gates }}" }
    on: { fail: work }

  - name: tests
    use: tests.original
    with:
      gates: "{{ states.rubric.data.gates }}"
      checks: "{{ states.rubric.data.checks }}"
      allow: "{{ inputs.test_changes == 'allow' }}"
    on:
      ok: verify
      fail: [{ if: inputs.test_changes == 'judge', to: justify }, work]

  - name: justify
    judge: '{% with task = inputs.task %}{% include "prompts/test-changes.md" %}{% endwith %}'
    on: { fail: work }

  - name: verify
    judge: '{% include "prompts/verify.md" %}'
    rubric: "{{ states.rubric.data.names }}"
    on: { fail: work }

  - name: accept
    set: {}
    requires: *evidence
    on: { stale: recheck }

  - name: commit
    if: config.autonomy.commit
    commit: >-
      {% set words = inputs.task | without_item_id if config.backlog.report and item is none else inputs.task -%}
      {{ config.commit.message | render(subject=words | subject, task=inputs.task) }}
    requires: *evidence
    on:
      stale: recheck
      fail: [{ if: states.commit.data.refused == 'message', to: reword }, work]

  # Skipped for an item of a list: the calling workflow reports the item, and an id in its title cannot be trusted.
  - name: report
    if: item is none and inputs.task | item_id != '' and states.commit.outcome == 'ok'
    use: backlog.report
    with:
      id: "{{ inputs.task | item_id }}"
      event: verified
      writeback: comment
      verdict: "{{ states.commit.data.verified }}"
      commit: "{{ states.commit.data.sha }}"
    timeout: 20m
    on: { ok: record, fail: unreported }
  - name: unreported
    use: show
    with: { text: "report failed, and the commit stands: {{ states.report.reason | oneline }}" }
    label: ""

  - name: record
    use: file.write
    with: &record
      path: ".loop/journal/{{ run.now[:10] }}-{{ inputs.task | subject | slug or run.id }}.md"
      text: '{% include "prompts/verdict-record.md" %}'
      unique: true

  - name: distill
    if: states.consult.outcome == 'ok' and inputs.distill and states.work.visits > 1 and failures | length > 0
    call: distill
    with:
      symptom: &symptom "{{ inputs.task | subject }}: {{ (failures | last | default(states.work.reason)) | subject }}"
      context: '{% include "prompts/distill-context.md" %}'
    on: { fail: hand_off, blocked: hand_off, error: hand_off }

  - name: hand_off
    if: states.consult.outcome == 'ok'
    call: ./memory/hand-off.yaml
    with:
      subject: "{{ inputs.task | subject }}"
      result: "verified {{ states.verify.data.score }}, {{ 'commit ' ~ states.commit.data.sha[:10] if states.commit.data.sha else 'uncommitted' }}"
    label: ""
    on: { ok: done, fail: done, blocked: done, error: done }

  # A formatter or a commit hook rewrote the work after it was checked. Check it again, without using an attempt.
  - name: recheck
    set: {}
    max: "{{ 3 + config.maxRetries }}"
    on: { ok: rubric, exhausted: give_up }

  - name: reword
    use: pause
    with:
      reason: |-
        {{ failure }}

        Set `commit.message` in .loop/config.json, such as "feat: {{ '{{ subject }}' }}", and resume with --reload.
    max: 20
    on: { ok: commit, exhausted: give_up }

  - name: give_up
    use: file.write
    with: *record

  - name: escalate
    if: states.consult.outcome == 'ok'
    call: ./memory/hand-off.yaml
    with:
      subject: "{{ inputs.task | subject }}"
      result: "blocked, with the work left in place"
      symptom: *symptom
    label: ""
    on: { ok: blocked, fail: blocked, blocked: blocked, error: blocked }
