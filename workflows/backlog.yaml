description: Apply `task` to each item of the backlog, unattended, on a branch of its own

inputs:
  items: { description: "How many items to take, or the one to take, as '#123' or KEY-1", default: "3" }
  parallel: { description: Items to work on at once, type: int, default: 1 }
  file:
    description: "A document, prd.json, tasks.json, beads file or Backlog.md folder to take the items from [default: the config's source]"
    default: "{{ config.backlog.file if config.backlog.source == 'file' }}"
  section:
    description: "The heading that they are under [default: the config's, or the whole document]"
    default: "{{ config.backlog.section if inputs.file == config.backlog.file }}"
  list: { description: Only show the items that would be taken, type: bool, default: false }
  watch: { description: "Stay up: take items as they become ready, and follow up their drafts", type: bool, default: false }
  every: { description: "With --watch, the time between two polls", type: duration, default: 2m }
  daily_calls: { description: "With --watch, the agent calls after which a day's work stops", type: int, default: 200 }
  daily_cost: { description: "With --watch, the same in US dollars, where agents report them. 0 is no limit", type: float, default: 0 }

budget: { time: "{{ '3650d' if inputs.watch else '8h' }}" }

defaults:
  worktree: true
  setup: "{{ not inputs.list }}"
  branch: "loop-run/{{ run.now[:10] }}"
  agents:
    codex_tester: "{{ 'codex' if config.tests.author == 'codex-plugin' else 'cmd:' ~ config.tests.codexCmd ~ ' {prompt} </dev/null' }}"

refuse:
  - if: not inputs.file and not config.backlog.list and not (config.backlog.get and vars.cap is none)
    reason: "there is no backlog: name a document with --file, or give .loop/config.json the `backlog` keys that `loopcraft init --backlog file|github|jira` writes or shows"
  - { if: vars.cap == 0 or inputs.parallel < 1, reason: the number of items and --parallel must be at least 1 }
  - { if: inputs.watch and (vars.cap is none or inputs.list), reason: --watch goes with neither --list nor a named item }
  # Rendering these now also finds a mistake in them before the night is spent.
  - if: config.pull_request.title | render(title='a', id='1') | trim == ''
    reason: "`pull_request.title` gives no text; remove it from .loop/config.json, or use `title` in it"
  - if: config.pull_request.body | render(title='a', id='1', account='a', verdict='a', tests='a', accepted='a', template='a', body='a') | trim == ''
    reason: "`pull_request.body` gives no text; remove it from .loop/config.json, or use `body` in it"
  - { if: not config.autonomy.commit, reason: "`autonomy.commit` is false, and a backlog run keeps each item as a commit on a branch of its own; set it to true" }

let:
  cap: "{{ inputs.items | int if inputs.items is digits else none }}"
  drafts: "{{ config.backlog.writeback == 'draft-pr' }}"
  base: "{{ states.new_base.data if states.new_base.outcome == 'ok' else states.base.data }}"
  journal: "{{ states.open_journal.data.path | replace(run.checkout ~ '/', '') }}"
  table: "{{ states.table.data.items }}"
  done: "{{ vars.table | selectattr('result', 'eq', 'done') | list }}"
  blocked: "{{ vars.table | selectattr('result', 'in', ['blocked', 'failed', 'question']) | list }}"
  deferred: "{{ vars.table | selectattr('result', 'eq', 'deferred') | list }}"
  ending: '{% include "backlog/ending.txt" %}'
  tally: '{% include "backlog/tally.txt" %}'

outputs:
  done: "{{ vars.done | length }}"
  blocked: "{{ vars.blocked | length }}"
  skipped: "{{ vars.skipped | rejectattr('deferred', 'defined') | list | length }}"
  deferred: "{{ vars.deferred | length }}"
  items: "{{ vars.results }}"
  journal: "{{ run.checkout }}/{{ vars.journal }}"

states:
  - name: begin
    set:
      header: "# Loop-Run {{ run.now }} | branch: {{ run.branch }} | start HEAD: {{ run.base }}"
      # `resume --retry` runs this state again. Keep what the earlier items have left.
      results: "{{ vars.results | default([]) }}"
      chosen: []
      skipped: []
  - name: open_journal
    if: not inputs.list
    use: file.write
    with:
      path: "{{ run.checkout }}/.loop/journal/run-{{ run.now[:10] }}-{{ run.now[11:13] }}{{ run.now[14:16] }}.md"
      text: "{{ vars.header }}\n\n| # | item | class | result | commit |\n| --- | --- | --- | --- | --- |\n"
      unique: true
    label: ""
  # This only tests for a vault. If there is none, it is skipped, and so are the later states that use the vault.
  - { name: vault, use: vault.search, with: { query: backlog, limit: 0 }, label: "" }
  - name: watch
    if: inputs.watch
    call: ./backlog/watch.yaml
    with: { settings: "{{ dict(inputs, cap=vars.cap, journal=run.checkout ~ '/' ~ vars.journal, vault=states.vault.outcome == 'ok') }}" }
    label: ""
    on: { ok: done, skipped: base }
  - { name: base, if: vars.drafts, use: git.fetch, with: &fetch { branch: "{{ config.backlog.base or config.base or '' }}" } }

  - name: get
    if: vars.cap is none and not inputs.list
    use: backlog.get
    with: { id: "{{ inputs.items }}", file: "{{ inputs.file }}", section: "{{ inputs.section }}" }
    on: { skipped: list }
  - name: confirm
    if: states.get.data.objection != ''
    ask: '"{{ states.get.data.item.title }}" is not ready: {{ states.get.data.objection }}. Work on it all the same?'
    on: { fail: pass_over }
  - { name: target, set: { chosen: ["{{ states.get.data.item }}"] }, on: { ok: baseline } }
  - name: pass_over
    set: { skipped: ["{{ dict(states.get.data.item, skipReason=states.get.data.objection) }}"] }
    on: { ok: done }

  - name: list
    use: backlog.list
    with:
      file: "{{ inputs.file }}"
      section: "{{ inputs.section }}"
      limit: "{{ (vars.cap or 1) + (200 if inputs.file or inputs.list else 0) }}"
      base: "{{ vars.base.commit }}"
  - { name: preview, if: inputs.list, use: show, with: { text: '{% include "backlog/list.txt" %}' }, label: "", on: { ok: done, skipped: triage } }
  # Only a document needs triage, because a tracker has labels. If triage fails, the items are taken unsorted.
  # That is safe, because a worker can give up on an item.
  - name: triage
    if: inputs.file != '' and states.list.data.ready > 0
    agent: '{% include "prompts/backlog-triage.md" %}'
    role: triage
    readonly: true
    returns: { order: list, skip: map, after: "map?" }
    on: { fail: choose, blocked: choose, error: choose }
  - name: choose
    use: backlog.choose
    with:
      items: "{{ states.list.data.items }}"
      order: "{{ states.triage.data.order }}"
      skip: "{{ states.triage.data.skip }}"
      after: "{{ states.triage.data.after }}"
      limit: "{{ vars.cap }}"
    label: ""
  - name: chosen
    set: { chosen: "{{ states.choose.data.items }}", skipped: "{{ states.list.data.skipped + states.choose.data.skipped }}" }
    on: { ok: [{ if: not vars.chosen, to: done }, baseline] }

  - name: baseline
    use: gates.baseline
    with: { commands: "{{ config.gates }}", tree: "{{ vars.base.commit }}" }
    max: 100
    label: gates, before any work
    on: { ok: [{ if: states.baseline.data.red and not states.baseline.data.tolerable, to: red }, items] }
  - name: red
    use: pause
    with:
      reason: |-
        the gates are red before any work, so every item would fail on them. Commit a fix {{ 'to ' ~ vars.base.branch if vars.drafts else 'in your checkout' }} and resume, or start a new run

        {{ states.baseline.data.summary }}

        {{ states.baseline.data.output }}
  - { name: new_base, if: vars.drafts, use: git.fetch, with: *fetch, on: { ok: baseline, skipped: catch_up } }
  - name: catch_up
    run: git merge --quiet --ff-only "$(git -C {{ run.checkout }} rev-parse HEAD)"
    sandbox: false
    label: take your new commits
    on: { ok: baseline, fail: baseline }

  - name: items
    call: ./backlog/item.yaml
    each: "{{ vars.chosen }}"
    after: "{{ item.after | default([]) }}"
    parallel: "{{ inputs.parallel }}"
    from: "{{ item.stackedOn.commit if vars.drafts and item.stackedOn is defined else vars.base.commit }}"
    queue: ./items/try.yaml
    then: ./backlog/land.yaml
    tries: 2
    stop_after: "{{ config.autonomy.maxConsecutiveFails or 1000000 }}"
    with:
      file: "{{ inputs.file }}"
      finished_by: "{{ states.get.data.finished_by }}"
      target: "{{ vars.base.branch }}"
      journal: "{{ run.checkout }}/{{ vars.journal }}"
      vault: "{{ states.vault.outcome == 'ok' }}"
    on: { fail: gather }
  - name: gather
    set:
      results: >-
        {{ vars.results | rejectattr('id', 'in', states.items.data.items | map(attribute='item.id') | list) | list
        + states.items.data.items | map(attribute='then') | list }}
    on: { ok: [{ if: "'escalated' in states.items.data.items | map(attribute='then.result') | list", to: blocked }, done] }

finally:
  - { name: leave, use: items.leave, with: { items: "{{ vars.skipped }}" }, label: "" }
  - { name: table, use: items.list, label: "" }
  - name: close_journal
    if: not inputs.list
    use: file.write
    with: { path: "{{ run.checkout }}/{{ vars.journal }}", text: '{% include "backlog/journal.md" %}' }
    label: ""
  # Skipped if the run found no items, so that it leaves no commit and no branch.
  - name: next_steps
    if: states.vault.outcome == 'ok' and vars.chosen | length + vars.skipped | length > 0
    use: vault.state
    with: { section: next, key: backlog, text: '{% include "backlog/next.txt" %}' }
    label: ""
  - name: hand_off
    if: states.next_steps.outcome == 'ok'
    call: ./memory/hand-off.yaml
    with: { subject: backlog, result: "{{ vars.tally }}{% if vars.ending %}; {{ vars.ending }}{% endif %}" }
    label: ""
  - { name: summary, if: not inputs.list, use: show, with: { text: '{% include "backlog/summary.txt" %}' }, label: "" }
