description: Take a request's acceptance criteria one at a time through red, green, refactor and commit

inputs:
  request:
    description: What to build, with criteria as `- [ ]` lines. Leave it out to take over .auto-loop/checkpoint.json
    default: ""
    live: true
  max_iterations: { description: Criteria to take at most, type: int, default: 20 }
  force: { description: Start although the checkpoint has an unfinished loop, type: bool, default: false }
  test_changes:
    description: What happens when the work breaks, removes or skips an existing test
    default: "{{ config.tests.changes or 'judge' }}"
    choices: [judge, forbid, allow]

# The checkpoint is written for people and other tools. The run reads it only at the start, and puts it back if a step changes it.
scratch: [/.auto-loop/]
outputs: { criteria: "{{ vars.criteria }}", done: "{{ vars.done }}" }

refuse:
  - { if: not config.gates, reason: 'tdd needs a test command: add it to "gates" in .loop/config.json, or run `loopcraft init`' }

states:
  - name: earlier
    use: file.read
    with: { path: .auto-loop/checkpoint.json, optional: true }
    label: ""
    on:
      ok:
        - { if: not inputs.request | trim and not states.earlier.data.json.request | default(''), to: no_request }
        - { if: "inputs.request | trim != '' and not inputs.force and states.earlier.data.json.status | default('') == 'in_progress'", to: unfinished }
        - old_stop

  # A stop file from before this run was not meant for it.
  - { name: old_stop, use: file.remove, with: { path: .auto-loop/stop }, label: "" }

  - name: begin
    set:
      old: "{{ {} if inputs.request | trim else states.earlier.data.json }}"
      done: 0
      files: []
      tests: []
      started: "{{ run.now | utc }}"
  - name: take_over
    set:
      criteria: "{{ vars.old.acceptance_criteria | default([], true) | map(attribute='description') | select | list }}"
      claimed: "{{ vars.old.acceptance_criteria | default([], true) | selectattr('done', 'true') | map(attribute='description') | list }}"
      request: "{{ vars.old.request | default('') }}"
    on: { ok: [{ if: "vars.criteria | length < vars.old.acceptance_criteria | default([], true) | length", to: unreadable }, baseline] }

  - name: baseline
    use: gates.baseline
    with: { commands: "{{ config.gates }}" }
    max: 20
    on: { ok: [{ if: states.baseline.data.red and not states.baseline.data.tolerable, to: red }, read] }
  - name: red
    use: pause
    with: { reason: "the gates are red before any work, so a new failing test would show nothing; fix them, then resume\n\n{{ states.baseline.data.summary }}\n\n{{ states.baseline.data.output }}" }
    on: { ok: baseline }

  # The request is read before every iteration, so that an edit of it can add criteria.
  - name: read
    use: checklist.list
    with: { text: "{{ inputs.request | lines | map('trim') | join('\n') }}" }
    label: ""
  - name: gather
    set: { criteria: "{{ (vars.criteria + states.read.data.tasks | map(attribute='title') | list) | unique(case_sensitive=true) | list }}" }
    on: { ok: [{ if: not vars.criteria, to: draft }, stop] }
  - name: draft
    agent: '{% include "prompts/tdd-draft.md" %}'
    consult: "{{ vars.request ~ inputs.request }}"
    readonly: true
    returns: { criteria: list }
    max: 3
  - name: adopt
    set: { criteria: "{{ states.draft.data.criteria | select('string') | map('oneline') | select | list }}" }
    on: { ok: gather }

  - name: stop
    use: file.remove
    with: { path: .auto-loop/stop }
    label: ""
  - name: decide
    set:
      status: "{{ 'completed' if vars.done == vars.criteria | length else 'in_progress' }}"
      iteration: "{{ states.iteration.visits }}"
  - name: publish
    call: ./tdd/publish.yaml
    with: &progress { progress: "{{ vars }}", request: "{{ inputs.request or vars.request }}", max: "{{ inputs.max_iterations }}" }
    label: ""
    on: { ok: [{ if: vars.status == 'completed', to: done }, { if: states.stop.outcome == 'ok', to: hold }, iteration] }
  - { name: hold, use: pause, with: { reason: .auto-loop/stop was there } }

  - name: iteration
    call: ./tdd/criterion.yaml
    with:
      request: "{{ inputs.request }}"
      taken_over: "{{ vars.request }}"
      criterion: "{{ vars.criteria[vars.done] }}"
      claimed: "{{ vars.criteria[vars.done] in vars.claimed }}"
      earlier_tests: "{{ vars.tests }}"
      test_changes: "{{ inputs.test_changes }}"
      base: "{{ states.baseline.data }}"
      progress: "{{ dict(vars, status='in_progress', iteration=states.iteration.visits + 1) }}"
      max: "{{ inputs.max_iterations }}"
    max: "{{ inputs.max_iterations }}"
    label: "iteration {{ states.iteration.visits + 1 }}: {{ vars.criteria[vars.done] }}"
    on: { exhausted: out_of_iterations }
  - name: advance
    set:
      done: "{{ vars.done + 1 }}"
      tests: "{{ (vars.tests + states.iteration.data.tests) | unique(case_sensitive=true) | list }}"
      files: "{{ (vars.files + states.iteration.data.files) | unique(case_sensitive=true) | list }}"
      remarks: >-
        {% with earlier = vars.remarks | default(''), title = vars.criteria[vars.done], remarks = states.iteration.data.remarks %}{% include "prompts/more-remarks.txt" %}{% endwith %}
    on: { ok: read }

  - { name: out_of_iterations, set: { status: max_iterations_reached } }
  - { name: publish_end, call: ./tdd/publish.yaml, with: *progress, label: "", on: { ok: blocked } }

  - { name: no_request, use: refuse, with: { reason: "there is no request, and no readable .auto-loop/checkpoint.json to take over" } }
  - { name: unreadable, use: refuse, with: { reason: "a criterion in .auto-loop/checkpoint.json has no `description`; give it one, or remove it" } }
  - name: unfinished
    use: refuse
    with: { reason: ".auto-loop/checkpoint.json has an unfinished loop. Go on with `loopcraft resume`, take it over with `loopcraft run tdd`, or replace it with --force" }
