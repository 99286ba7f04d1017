description: One acceptance criterion through red, green, refactor, validate and commit

inputs:
  request: { default: "" }
  taken_over: { description: The request in a checkpoint, default: "" }
  criterion: What must hold
  claimed: { description: A checkpoint says that it already holds, type: bool }
  earlier_tests: { description: The red tests of earlier criteria, type: list }
  test_changes: judge, forbid or allow
  base: { description: What `gates.baseline` said when the run began, type: map, default: { red: false } }
  progress: { type: map }
  max: { type: int }

outputs:
  tests: "{{ states.wrote.data.tests }}"
  files: "{{ states.changed.data.files }}"
  remarks: >-
    {% with account = dict(states.green.data, caveats=states.red.data.caveats + states.green.data.caveats), judges = [states.excuse, states.justify, states.verify] %}{% include "prompts/remarks.txt" %}{% endwith %}

requires: &evidence [{ any: [gates, excuse] }, intact, { any: [tests, justify] }, strict, verify]

states:
  - name: publish
    call: ./publish.yaml
    with: { progress: "{{ inputs.progress }}", request: "{{ inputs.request or inputs.taken_over }}", max: "{{ inputs.max }}" }
    label: ""
  - name: rubrics
    use: rubric.select
    label: ""
    on: { ok: [{ if: inputs.claimed, to: recheck }, red] }

  - name: red
    agent: '{% include "prompts/tdd-red.md" %}{% with earlier = states.red.data.caveats %}{% include "prompts/tdd-background.md" %}{% endwith %}'
    consult: &subjects ["{{ inputs.criterion }}", "{{ inputs.taken_over ~ inputs.request }}", "{{ failure }}"]
    max: &attempts "{{ 1 + config.maxRetries }}"
    patience: 2
  - { name: wrote, use: work.changed, label: "", on: { fail: recheck } }
  # If the gates still pass, the criterion may already be met. The judge decides whether it is.
  # A known failure does not make them red here or in `passes`. The state `gates` decides on it.
  - name: fails
    use: gates
    with: &only_new { known_failures: "{{ 'forbid' if config.tests.known_failures == 'forbid' else 'allow' }}" }
    expect: fail
    label: gates are red
    on: { fail: recheck }

  - name: green
    agent: >-
      {% include "prompts/tdd-green.md" %}
      {%- if states.fails.data.log and not states.green.visits %}{{ "\n\n" }}The full log of that failure is in {{ states.fails.data.log }}{% endif %}
      {%- with earlier = states.green.data.caveats %}{% include "prompts/tdd-background.md" %}{% endwith %}
    consult: *subjects
    protect: &red_tests ["{{ (inputs.earlier_tests + states.wrote.data.tests) | map('glob') | list }}"]
    max: *attempts
    patience: 2
  - { name: passes, use: gates, with: *only_new, label: gates are green, on: { fail: green } }

  - { name: before, use: work.save, label: "" }
  - name: refactor
    agent: '{% include "prompts/tdd-refactor.md" %}{% include "prompts/rubrics.md" %}'
    consult: *subjects
    protect: *red_tests
    optional: true
    on: { fail: roll_back, blocked: roll_back }
  - name: gates
    use: gates
    on:
      ok: intact
      fail:
        - { if: "config.tests.known_failures == 'judge' and states.gates.data.known | length > 0", to: excuse }
        - { if: states.refactor.visits > vars.settled | default(0), to: roll_back }
        - { if: states.fails.outcome == 'ok', to: green }
        - red
  - { name: roll_back, use: work.restore, with: { tree: "{{ states.before.data.tree }}" } }
  # From here on, the refactorings so far are not to blame if the gates fail.
  - name: recheck
    set: { settled: "{{ states.refactor.visits }}" }
    max: "{{ 12 + 3 * config.maxRetries }}"
    on: { ok: gates }
  - name: excuse
    judge: >-
      {% with task = inputs.criterion, gates = states.gates %}{% include "prompts/known-failures.md" %}{% endwith %}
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
    on: { ok: strict, fail: [{ if: inputs.test_changes == 'judge', to: justify }, red] }
  - name: justify
    judge: '{% with task = inputs.taken_over ~ inputs.request ~ "\n\nThe criterion at hand: " ~ inputs.criterion %}{% include "prompts/test-changes.md" %}{% endwith %}'
    on: { fail: red }
  - { name: strict, use: tests.strict, label: "{{ 'strict' if config.tests.strict else '' }}", on: { fail: *again } }
  - { name: rubric, use: rubric.select }
  - { name: scan, use: work.scan, label: "" }
  - name: verify
    judge: '{% include "prompts/tdd-verify.md" %}{% with gates = states.gates %}{% include "prompts/test-facts.md" %}{% endwith %}'
    rubric: "{{ states.rubric.data.names }}"
    on: { ok: changed, fail: objection }
  # Kept apart from `failure`, so that the worker is told of it until the judge is satisfied.
  - name: objection
    if: not states.verify.data.by_commands
    set: { objection: "{{ failure }}" }
    on: { ok: *again }

  - { name: changed, use: work.changed, requires: *evidence, label: "", on: { fail: done, stale: recheck } }
  - name: commit
    if: config.autonomy.commit
    commit: >-
      {{ config.commit.message | render(subject=inputs.criterion | subject, task=inputs.criterion) }}
      {%- with account = dict(states.green.data, caveats=states.red.data.caveats + states.green.data.caveats), judges = [states.verify], refusals = states.reword.visits %}{% include "prompts/commit-caveats.txt" %}{% endwith %}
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
