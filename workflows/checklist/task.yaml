description: One task of a checklist. It ends `failed` if it was edited, or if a project check that was red from the start stood in its way

inputs:
  task: Its title
  entry: { description: What `checklist.next` said of it, type: map }
  checks: { description: "The project's checks, and those of tasks already done", type: list }
  done_checks: { description: Those of the checks that belong to tasks already done, type: list, default: [] }
  base: { description: What `gates.baseline` said of the checks, type: map, default: { red: false } }
  red: { description: The check that was red from the start, default: "" }
  commit: { type: bool }
  settings: { description: The checklist's own inputs, type: map }

outputs:
  attempts: "{{ states.work.visits }}"
  reason: "{{ vars.reason | default('') }}"
  remarks: '{% with account = states.work.data, judges = [states.excuse, states.justify] %}{% include "prompts/remarks.txt" %}{% endwith %}'

when:
  agent_error: |
    printf -- '- %s AGENT ERROR %s (exit %s): %s - %s\n' {{ run.now | clock }} {{ event.count }} {{ event.exit }} {{ inputs.task }} {{ event.output }} >> PROGRESS.md

requires: &evidence [{ any: [satisfied, verify, excuse] }, { any: [satisfied, tests, justify] }, { any: [satisfied, strict] }]

states:
  - name: satisfied
    if: inputs.entry.check != ''
    use: gates
    with: { checks: "{{ inputs.entry.check }}", commands: [], readonly: true }
    timeout: &patience "{{ inputs.settings.verify_timeout }}"
    label: ""
    on: { ok: tick, fail: rules, skipped: rules }

  - name: rules
    if: inputs.settings.rules != ''
    use: file.read
    with: { path: "{{ inputs.settings.rules }}" }
    label: ""
    on: { fail: no_rules }

  - { name: progress, use: file.read, with: { path: PROGRESS.md, optional: true, last_lines: 10 }, label: "", on: { fail: work, error: work } }

  - name: work
    agent: >-
      {% include "prompts/checklist-work.md" %}
      {%- include "prompts/checklist-progress.md" %}
      {%- with gates = states.verify, logged = [states.verify, states.strict], objection = "" %}{% include "prompts/still-open.md" %}{% endwith %}
      {%- with base = inputs.base | default({"red": false}) %}{% include "prompts/red-base.md" %}{% endwith %}
      {%- with earlier = states.work.data.caveats %}{% include "prompts/readers.md" %}{% endwith %}
    consult: ["{{ inputs.task }}\n{{ inputs.entry.body }}", "{{ failure if states.work.visits else '' }}"]
    max: "{{ inputs.settings.max_attempts }}"
    patience: 2
    timeout: "{{ inputs.settings.agent_timeout }}"
    idle: "{{ inputs.settings.agent_timeout }}"
    on: { fail: log_failure, exhausted: give_up, blocked: give_up }

  # Only the project's checks can have known failures. The check of a task says that it is done, so it must pass.
  - name: verify
    use: gates
    with:
      checks: ["{{ inputs.entry.check }}", "{{ inputs.done_checks | default(inputs.checks) }}"]
      commands: "{{ inputs.checks }}"
      known_failures: "{{ config.tests.known_failures }}"
    timeout: *patience
    on:
      ok: changed
      fail: [{ if: "config.tests.known_failures == 'judge' and states.verify.data.known | length > 0", to: excuse }, log_failure]
  - name: excuse
    judge: '{% with task = inputs.task ~ "\n" ~ inputs.entry.body, gates = states.verify %}{% include "prompts/known-failures.md" %}{% endwith %}'
    on: { fail: log_failure }
  - { name: changed, if: states.work.data.unchanged == '', use: work.changed, on: { fail: log_failure } }
  - name: tests
    use: tests.original
    with: { gates: &checks ["{{ inputs.entry.check }}", "{{ inputs.checks }}"], allow: "{{ inputs.settings.test_changes == 'allow' }}" }
    timeout: *patience
    on: { ok: strict, fail: [{ if: inputs.settings.test_changes == 'judge', to: justify }, log_failure] }
  - { name: justify, judge: '{% with task = inputs.task %}{% include "prompts/test-changes.md" %}{% endwith %}', on: { fail: log_failure } }
  - name: strict
    use: tests.strict
    with: { commands: *checks }
    timeout: *patience
    label: "{{ 'strict' if config.tests.strict else '' }}"
    on: { fail: log_failure }

  - name: tick
    use: checklist.mark
    with: &entry { path: "{{ inputs.settings.tasks }}", id: "{{ inputs.entry.id }}", as: done }
    requires: *evidence
    max: "{{ inputs.settings.max_attempts + 10 }}"
    on: { fail: edited, stale: verify, exhausted: give_up }
  - name: log_done
    use: file.append
    with:
      path: PROGRESS.md
      line: >-
        - {{ run.now | clock }} DONE: {{ inputs.task }}
        (attempt {{ states.work.visits or '1, already satisfied: verify green with no change' }})
    label: ""
  - name: commit
    if: inputs.commit
    commit: >-
      agent-task-loop: {{ inputs.task }}
      {%- with account = states.work.data, judges = [states.excuse, states.justify], refusals = states.refused.visits %}{% include "prompts/commit-caveats.txt" %}{% endwith %}
    requires: *evidence
    on: { ok: done, skipped: keep, fail: [{ if: "states.commit.outcome == 'fail' and states.commit.data.refused == ''", to: done }, untick] }
  - { name: keep, use: work.accept, label: "", on: { ok: done } }

  # No commit was made, so undo the tick and its line in PROGRESS.md.
  - { name: untick, use: checklist.mark, with: { <<: *entry, as: open }, on: { fail: unlog } }
  - name: unlog
    use: file.retract
    with: { path: PROGRESS.md, line: "{{ states.log_done.data.line }}" }
    label: ""
    on:
      ok:
        - { if: states.commit.outcome == 'stale', to: verify }
        - { if: states.commit.data.refused == 'work' and states.work.visits > 0, to: log_failure }
        - refused
  - { name: refused, use: pause, with: { reason: "{{ failure }}" }, on: { ok: tick } }

  - name: log_failure
    use: file.append
    with:
      path: PROGRESS.md
      line: >-
        - {{ run.now | clock }} FAILED attempt {{ states.work.visits }}: {{ inputs.task }}
        (verify exit {{ (states.work.exit if states.work.outcome == 'fail' else states.verify.exit) or 1 }})
    label: ""
    on: { ok: progress }

  - name: give_up
    set: { reason: '{% include "checklist/reason.txt" %}' }
  - name: remove_edits
    use: work.restore
    on: { ok: [{ if: "inputs.red != '' and states.verify.data.failed in inputs.checks and 'gave up' not in vars.reason", to: failed }, block] }
  - { name: block, use: checklist.mark, with: { <<: *entry, as: blocked, reason: "{{ vars.reason }}" }, label: "", on: { fail: edited } }
  - name: log_blocked
    use: file.append
    with: { path: PROGRESS.md, line: "- {{ run.now | clock }} BLOCKED: {{ inputs.task }} - {{ vars.reason }}" }
    label: ""
    on: { ok: blocked }

  # The task was changed or removed while the run was paused, so the checks no longer match it.
  - { name: edited, set: { reason: edited } }
  - { name: start_over, use: work.restore, on: { ok: failed } }

  - { name: no_rules, use: refuse, with: { reason: "{{ failure }}, which --rules names" } }
