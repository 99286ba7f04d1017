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
  known_failures: "{{ states.gates.data.known }}"
  remarks: "{{ vars.remarks | default('') | lines }}"
  unchanged: "{{ states.untouched.outcome == 'ok' }}"
  question: "{{ states.work.data.question }}"
  dispute: "{{ vars.dispute }}"
  # What a reviewer wants to know.
  evidence:
    account: "{{ states.work.data }}"
    verdict: "{{ states.verify.data }}"
    gates: { summary: "{{ states.gates.data.summary }}", known: "{{ states.gates.data.known }}", flaky: "{{ states.gates.data.flaky }}" }
    tests: { added: "{{ states.tests.data.added }}", files: "{{ states.tests.data.files }}" }
    test_changes_reason: "{{ states.justify.data.reason if states.tests.outcome == 'fail' else '' }}"

requires: &evidence [{ any: [gates, excuse] }, { any: [tests, justify] }, strict, verify]

let:
  record_path: ".loop/journal/{{ run.now[:10] }}-{{ inputs.task | subject | slug or run.id }}.md"
  verified: "verified {{ states.verify.data.score }}, {{ 'commit ' ~ states.commit.data.sha[:10] if states.commit.data.sha else 'uncommitted' }}"
  words: "{{ inputs.task | without_item_id if config.backlog.report and item is none else inputs.task }}"
  subject: "{{ states.work.data.subject if states.work.data.subject and vars.words | trim | lines | first | length > 72 else vars.words | subject }}"
  # A caller that can have a dispute decided says so in the task.
  dispute: "{{ states.work.data.dispute if '`DISPUTE:`' in inputs.task else '' }}"
  # A known failure that a judge has accepted is not what went wrong.
  is_excused: "{{ states.gates.data.known | length > 0 and states.excuse.outcome == 'ok' }}"
  real_failures: "{{ failures | reject('startingwith', states.gates.reason) | list if vars.is_excused else failures }}"
  gave_up: "{{ states.work.outcome == 'blocked' and 'gave up' in states.work.reason }}"
  symptom: "{{ inputs.task | subject }}: {{ states.work.reason if vars.gave_up else (vars.real_failures | last | default(states.work.reason)) | subject }}"

states:
  # If the project has no vault, this state is skipped, and so are the later states that use the vault.
  - name: consult
    use: vault.search
    with: { query: "{{ inputs.task }}", limit: 3 }

  - { name: rubrics, use: rubric.select, with: { names: "{{ inputs.rubric }}" }, label: "" }

  - name: baseline
    use: gates.baseline
    with: { rubrics: "{{ inputs.rubric }}", trust_red: true }
    label: gates, before any work

  - name: work
    agent: '{% include "prompts/task-work.md" %}'
    consult: ["{{ inputs.task }}", "{{ failure }}"]
    max: "{{ 1 + (config.maxRetries if states.rubric.data.max_retries is none else states.rubric.data.max_retries) }}"
    patience: 2

  - name: asks
    if: states.work.data.question != '' or vars.dispute != ''
    use: fail
    with: { reason: '{% include "prompts/stopped.txt" %}' }
    label: stopped
    on: { fail: blocked }

  - { name: rubric, use: rubric.select, with: { names: "{{ inputs.rubric }}" } }
  - { name: untouched, if: states.work.data.unchanged != '', use: work.changed, expect: fail, label: "", on: { fail: changed } }
  - { name: changed, if: states.untouched.outcome != 'ok', use: work.changed, on: { fail: work } }

  # The gates run before the judge because they cost nothing, and because a formatter among them may rewrite the work.
  - name: gates
    use: gates
    with: { commands: "{{ states.rubric.data.gates }}" }
    on:
      ok: tests
      fail: [{ if: "config.tests.known_failures == 'judge' and states.gates.data.known | length > 0", to: excuse }, work]

  - name: excuse
    judge: '{% with task = inputs.task, gates = states.gates %}{% include "prompts/known-failures.md" %}{% endwith %}'
    on: { fail: work }

  - name: tests
    use: tests.original
    with:
      gates: "{{ states.rubric.data.gates }}"
      checks: "{{ states.rubric.data.checks }}"
      allow: "{{ inputs.test_changes == 'allow' }}"
    on:
      ok: strict
      fail: [{ if: inputs.test_changes == 'judge', to: justify }, work]

  - name: justify
    judge: '{% with task = inputs.task %}{% include "prompts/test-changes.md" %}{% endwith %}'
    on: { fail: work }

  - name: strict
    use: tests.strict
    with: { commands: "{{ states.rubric.data.gates }}" }
    label: "{{ 'strict' if config.tests.strict else '' }}"
    on: { fail: work }

  - { name: scan, use: work.scan, label: "" }

  - name: verify
    judge: '{% include "prompts/verify.md" %}{% include "prompts/verify-unchanged.md" %}{% with gates = states.gates %}{% include "prompts/test-facts.md" %}{% endwith %}'
    rubric: "{{ states.rubric.data.names }}"
    on: { ok: accept, fail: objection }

  # Kept apart from `failure`, so that the worker is told of it until the judge is satisfied.
  - name: objection
    if: not states.verify.data.by_commands
    set: { objection: "{{ failure }}" }
    on: { ok: work }

  - name: accept
    set:
      objection: ""
      remarks: >-
        {% with account = states.work.data, judges = [states.excuse, states.justify, states.verify] %}{% include "prompts/remarks.txt" %}{% endwith %}
    requires: *evidence
    on: { stale: recheck }

  - name: commit
    if: config.autonomy.commit and states.untouched.outcome != 'ok'
    commit: >-
      {{ config.commit.message | render(subject=vars.subject, task=inputs.task) }}
      {%- with account = states.work.data, judges = [states.excuse, states.justify, states.verify], refusals = states.reword.visits %}{% include "prompts/commit-caveats.txt" %}{% endwith %}
    trailers: { Loop-Item: "{{ item.key | default('') if item is mapping }}" }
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
      title: "{{ vars.subject }}"
      account: "{{ vars.remarks }}"
    timeout: 20m
    on: { ok: record, fail: unreported }
  - name: unreported
    use: show
    with: { text: "report failed, and the commit stands: {{ states.report.reason | oneline }}" }
    label: ""

  - name: record
    use: file.write
    with: &record { path: "{{ vars.record_path }}", text: '{% include "prompts/verdict-record.md" %}', unique: true }

  - { name: remarks, if: vars.remarks != '', use: show, with: { text: "{{ vars.remarks }}" }, label: "" }

  - name: distill
    if: states.consult.outcome == 'ok' and inputs.distill and states.work.visits > 1 and failures | length > 0
    call: distill
    with:
      symptom: "{{ vars.symptom }}"
      files: "{{ states.changed.data.files }}"
      context: '{% include "prompts/distill-context.md" %}'
    on: { ok: done, fail: done, blocked: done, error: done }

  # A formatter or a commit hook rewrote the work after it was checked. Check it again, without using an attempt.
  - name: recheck
    set: {}
    max: "{{ 3 + config.maxRetries }}"
    on: { ok: rubric }

  - name: reword
    use: pause
    with:
      reason: |-
        {{ failure }}

        Set `commit.message` in .loop/config.json, such as "feat: {{ '{{ subject }}' }}", and resume with --reload.
    max: 20
    on: { ok: commit }

finally:
  - { name: give_up, if: run.ending != 'done' and vars.dispute == '', use: file.write, with: *record }
  - name: hand_off
    if: states.consult.outcome == 'ok' and vars.dispute == ''
    call: ./memory/hand-off.yaml
    with:
      subject: "{{ inputs.task | subject }}"
      result: "{{ vars.verified if run.ending == 'done' else run.ending ~ ', with the work left in place' }}"
      symptom: "{{ '' if run.ending == 'done' else vars.symptom }}"
    label: ""
