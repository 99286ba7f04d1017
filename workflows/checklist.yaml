description: Work through TASKS.md in order, one verified commit a task

inputs:
  tasks: { description: The checklist, default: TASKS.md }
  verify: { description: "The project's check; may be repeated [default: the config's gates]", type: list, default: [] }
  section: { description: Take only tasks under this heading, type: list, default: [] }
  skip_section: { description: Leave out tasks under this heading, type: list, default: [] }
  list: { description: Only show the tasks that would be taken, type: bool, default: false }
  agent: { description: "The worker as a shell command, with {prompt_file} or {prompt}", default: "" }
  rules: { description: A file to add to each prompt, default: "" }
  max_attempts: { description: Attempts at one task, type: int, default: 3 }
  agent_timeout: { description: For one attempt, type: duration, default: 30m }
  verify_timeout: { description: For one check, type: duration, default: 15m }
  max_hours: { description: Running time before the run pauses, type: float, default: 8 }
  max_agent_errors: { description: Agent errors in a row before the run pauses, type: int, default: 3 }
  agent_error_wait: { description: "The wait after one, times their count", type: duration, default: 60s }
  notify: { description: "none, file, desktop or ntfy:URL", default: file }
  git: { description: "Commit each task, where there is a repository; --no-git does not", type: bool, default: true }
  stop_on_block: { description: End the run at the first blocked task, type: bool, default: false }
  no_regress: { description: Do not run the checks of tasks already done, type: bool, default: false }
  test_changes:
    description: What happens when the work breaks, removes or skips an existing test
    default: "{{ config.tests.changes or 'forbid' }}"
    choices: [judge, forbid, allow]
  root: { description: The project's folder, default: . }
  config: { description: A JSON file of these inputs, default: "{{ inputs.root }}/loop.config.json" }

inputs_from: "{{ inputs.config }}"
defaults:
  dir: "{{ inputs.root }}"
  agents: { worker: "{{ inputs.agent and 'cmd:' ~ inputs.agent }}" }
  agent_errors: { max: "{{ inputs.max_agent_errors }}", wait: "{{ inputs.agent_error_wait }}" }
budget: { time: "{{ inputs.max_hours * 3600 }}" }

records: ["{{ inputs.tasks | replace(run.home ~ '/', '') | glob }}", /PROGRESS.md]
scratch: [/.loop/NOTIFICATIONS.txt]
protect: [/loop.config.json, "{{ inputs.rules and inputs.rules | glob }}"]
outputs: { done: "{{ vars.done }}", blocked: "{{ vars.blocked }}", left: "{{ states.next.data.left }}", deferred: "{{ states.next.data.deferred }}" }

refuse:
  - { if: "inputs.notify not in ['none', 'file', 'desktop'] and inputs.notify[:5] != 'ntfy:'", reason: "--notify must be none, file, desktop or ntfy:URL" }

let:
  tally: "{{ vars.done }} done, {{ vars.blocked }} blocked, {{ states.next.data.left or 0 }} left{% if states.next.data.deferred %}, {{ states.next.data.deferred }} deferred{% endif %}"

when:
  paused: |
    {% set why = event.reason | oneline %}
    printf -- '- %s %s\n' {{ run.now | clock }} "LOOP PAUSED: {{ why }}" {{ run.now | clock }} "LOOP END: {{ vars.tally }}, paused: {{ why }}" >> PROGRESS.md
    {% with title = 'agent-task-loop paused', message = why %}{% include "checklist/notify.sh" %}{% endwith %}
    sandbox: false

states:
  - name: begin
    set: { done: "{{ vars.done | default(0) }}", blocked: 0, red: "", verify: "{{ inputs.verify | select | list or config.gates }}" }

  - name: survey
    use: checklist.list
    with: &selection { path: "{{ inputs.tasks }}", sections: "{{ inputs.section }}", skip_sections: "{{ inputs.skip_section }}" }
    on: { fail: unreadable }

  - name: list
    if: inputs.list
    use: show
    with: { text: '{% include "checklist/list.txt" %}' }
    label: ""
    on: { ok: done, skipped: next }

  # The file is read again before every task.
  - name: next
    use: checklist.next
    with: { <<: *selection, done_checks: "{{ not inputs.no_regress }}" }
    max: 100000
    on:
      ok:
        - { if: states.next.data.left == 0 or (inputs.stop_on_block and vars.blocked > 0), to: recount }
        - { if: states.next.data.unchecked != '' and not vars.verify, to: ask }
        - baseline

  - name: ask
    if: run.terminal
    ask: '"{{ states.next.data.unchecked }}" has no check, and nor has the project. Which command must pass?'
    answer: text
    on: { skipped: unchecked }
  - name: adopt
    set: { verify: ["{{ states.ask.data.choice }}"] }
    on: { ok: next }

  # This runs nothing if the checks have already run on these files, as they have after a task.
  # The checks of finished tasks come first, so that `failed` names one if any is red.
  - name: baseline
    use: gates.baseline
    with:
      commands: ["{{ states.next.data.done_checks }}", "{{ vars.verify }}"]
      # A red check is tried afresh at the start, and after each pause for it.
      trust_red: "{{ vars.pauses | default(-1) == states.red.visits }}"
    timeout: "{{ inputs.verify_timeout }}"
    label: "{{ '' if states.baseline.visits else 'project check, before any work' }}"
  - name: remember
    set:
      pauses: "{{ states.red.visits }}"
      red: "{{ '' if states.baseline.data.tolerable and states.baseline.data.failed not in states.next.data.done_checks else states.baseline.data.failed }}"
  - name: warn
    use: show
    with: { text: "{% if vars.red %}The project check `{{ vars.red }}` was red from the start.{% endif %}" }
    label: "{% if vars.red %}the project check was red from the start; a task may fix it{% endif %}"

  - name: task
    if: not inputs.list
    call: ./checklist/task.yaml
    with:
      task: "{{ states.next.data.task.title }}"
      entry: "{{ states.next.data.task }}"
      checks: "{{ vars.verify + states.next.data.done_checks }}"
      done_checks: "{{ states.next.data.done_checks }}"
      base: "{{ dict(states.baseline.data, tolerable=vars.red == '') }}"
      red: "{{ vars.red }}"
      commit: "{{ inputs.git and run.git }}"
      settings: "{{ inputs }}"
    label: "{{ states.next.data.task.title }}"
    on: { blocked: count_blocked, fail: [{ if: states.task.data.reason == 'edited', to: next }, red] }
  - name: count_done
    set:
      done: "{{ vars.done + 1 }}"
      remarks: >-
        {% with earlier = vars.remarks | default(''), title = states.next.data.task.title, remarks = states.task.data.remarks %}{% include "prompts/more-remarks.txt" %}{% endwith %}
    on: { ok: next }

  - name: count_blocked
    set: { blocked: "{{ vars.blocked + 1 }}" }
  - name: tell_blocked
    run: |
      {% with title = 'agent-task-loop: task blocked', message = states.next.data.task.title ~ ' - ' ~ states.task.data.reason %}{% include "checklist/notify.sh" %}{% endwith %}
    sandbox: false
    label: ""
    on: { ok: next, fail: next, error: next }

  - name: red
    use: pause
    with: { reason: "the project check `{{ vars.red }}` was red from the start and still is, so every task would fail on it; fix it, then resume" }
    on: { ok: next }

  # After `resume --retry`, count every task that is still marked [!], so that the run ends `blocked` if there is one.
  - { name: recount, set: { blocked: "{{ states.next.data.blocked if states.begin.visits > 1 else vars.blocked }}" } }
  - name: log_end
    use: file.append
    with: { path: PROGRESS.md, line: "- {{ run.now | clock }} LOOP END: {{ vars.tally }}" }
    label: ""
  - { name: show_end, use: show, with: { text: "{{ vars.tally }}\n{{ vars.remarks | default('') }}" }, label: "" }
  - name: tell_end
    run: |
      {% with title = 'agent-task-loop finished', message = vars.tally %}{% include "checklist/notify.sh" %}{% endwith %}
    sandbox: false
    label: ""
    on: { ok: &end [{ if: vars.blocked > 0 or states.next.data.deferred > 0, to: tasks_blocked }, done], fail: *end, error: *end }
  - name: tasks_blocked
    use: show
    with: { text: "{{ vars.tally }}\n{{ inputs.tasks }} says why. To try a task again, first change its [!] back to [ ].\n{{ vars.remarks | default('') }}" }
    label: ""
    on: { ok: blocked }

  - { name: unreadable, use: refuse, with: { reason: "{{ failure }}" } }
  - name: unchecked
    use: refuse
    with:
      reason: >-
        "{{ states.next.data.unchecked }}" has no check, and nor has the project, so nothing could show that it is done.
        End its line with `| verify: COMMAND`, or pass --verify COMMAND.
