description: Apply `task` to each item of the backlog, unattended, on a branch of its own

inputs:
  items: { description: "How many items to take, or the one to take, as '#123' or KEY-1", default: "3" }
  parallel: { description: Items to work on at once, type: int, default: 1 }
  file:
    description: "A document to take the items from [default: the config's source]"
    default: "{{ config.backlog.file if config.backlog.source == 'file' }}"
  section:
    description: "The heading that they are under [default: the config's, or the whole document]"
    default: "{{ config.backlog.section if inputs.file == config.backlog.file }}"

defaults:
  worktree: true
  branch: "loop-run/{{ run.now[:10] }}"
  agents:
    codex_tester: "{{ 'codex' if config.tests.author == 'codex-plugin' else 'cmd:' ~ config.tests.codexCmd ~ ' {prompt} </dev/null' }}"

refuse:
  - if: not inputs.file and not config.backlog.list and not (config.backlog.get and vars.cap is none)
    reason: "there is no backlog: name a document with --file, or give .loop/config.json the `backlog` keys that `loopcraft init --backlog file|github|jira` writes or shows"
  - { if: vars.cap == 0 or inputs.parallel < 1, reason: the number of items and --parallel must be at least 1 }
  - { if: not config.autonomy.commit, reason: "`autonomy.commit` is false, and a backlog run keeps each item as a commit on a branch of its own; set it to true" }

let:
  cap: "{{ inputs.items | int if inputs.items is digits else none }}"
  drafts: "{{ config.backlog.writeback == 'draft-pr' }}"
  journal: "{{ states.open_journal.data.path | replace(run.checkout ~ '/', '') }}"
  done: "{{ vars.results | selectattr('result', 'eq', 'done') | list }}"
  blocked: "{{ vars.results | selectattr('result', 'eq', 'escalated') | list }}"
  ending: '{% include "backlog/ending.txt" %}'
  tally: >-
    done {{ vars.done | length }} · skip {{ vars.skipped | length + vars.results | selectattr('result', 'eq', 'skip') | list | length }}
    · escalated {{ vars.blocked | length }} · commits {{ vars.done | length }}

outputs:
  done: "{{ vars.done | length }}"
  blocked: "{{ vars.blocked | length }}"
  skipped: "{{ vars.skipped | length }}"
  items: "{{ vars.results }}"
  journal: "{{ run.checkout }}/{{ vars.journal }}"

states:
  - name: begin
    set:
      header: "# Loop-Run {{ run.now }} | branch: {{ run.branch }} | start HEAD: {{ run.base }}"
      # `resume --retry` runs this state again. Keep the first value, because the earlier commits are still on the branch.
      start: "{{ vars.start | default(run.base) }}"
      chosen: []
      skipped: []
      results: []
  - name: open_journal
    use: file.write
    with:
      path: "{{ run.checkout }}/.loop/journal/run-{{ run.now[:10] }}-{{ run.now[11:13] }}{{ run.now[14:16] }}.md"
      text: "{{ vars.header }}\n\n| # | item | class | result | commit |\n| --- | --- | --- | --- | --- |\n"
      unique: true
    label: ""
  # This only tests for a vault. If there is none, it is skipped, and so are the later states that use the vault.
  - { name: vault, use: vault.search, with: { query: backlog, limit: 0 }, label: "" }

  - name: get
    if: vars.cap is none
    use: backlog.get
    with: { id: "{{ inputs.items }}", file: "{{ inputs.file }}", section: "{{ inputs.section }}" }
    on: { skipped: list }
  - name: confirm
    if: states.get.data.objection != ''
    ask: '"{{ states.get.data.item.title }}" is not ready: {{ states.get.data.objection }}. Work on it all the same?'
    on: { fail: pass_over }
  - { name: target, set: { chosen: ["{{ states.get.data.item }}"] }, on: { ok: base } }
  - name: pass_over
    set: { skipped: ["{{ dict(states.get.data.item, skipReason=states.get.data.objection) }}"] }
    on: { ok: done }

  - name: list
    use: backlog.list
    with: { file: "{{ inputs.file }}", section: "{{ inputs.section }}", limit: "{{ vars.cap + (200 if inputs.file else 0) }}" }
  # Only a document needs triage, because a tracker has labels. If triage fails, the items are taken unsorted.
  # That is safe, because a worker can give up on an item.
  - name: triage
    if: inputs.file != '' and states.list.data.ready > 0
    agent: '{% include "prompts/backlog-triage.md" %}'
    role: triage
    readonly: true
    returns: { order: list, skip: map }
    on: { fail: choose, blocked: choose, error: choose }
  - name: choose
    use: backlog.choose
    with:
      items: "{{ states.list.data.items }}"
      order: "{{ states.triage.data.order }}"
      skip: "{{ states.triage.data.skip }}"
      limit: "{{ vars.cap }}"
    label: ""
  - name: chosen
    set: { chosen: "{{ states.choose.data.items }}", skipped: "{{ states.list.data.skipped + states.choose.data.skipped }}" }
    on: { ok: [{ if: not vars.chosen, to: done }, base] }

  # Run the gates on the commit that the items will start from. For draft pull requests, fetch it first.
  - name: base
    if: vars.drafts
    use: git.fetch
    with: { branch: "{{ config.backlog.base or config.base or '' }}" }
  - name: baseline
    use: gates.baseline
    with: { commands: "{{ config.gates }}", tree: "{{ states.base.data.commit }}" }
    max: 100
    label: gates, before any work
  - name: note_start
    if: states.items.visits == 0
    set: { start: "{{ run.base }}" }
    on: { ok: [{ if: states.baseline.data.red and not states.baseline.data.tolerable, to: red }, items] }
  - name: red
    use: pause
    with:
      reason: |-
        the gates are red before any work, so every item would fail on them. Commit a fix {{ 'to ' ~ states.base.data.branch if vars.drafts else 'in your checkout' }} and resume, or start a new run

        {{ states.baseline.data.summary }}

        {{ states.baseline.data.output }}
  - name: catch_up
    if: not vars.drafts
    run: git merge --quiet --ff-only "$(git -C {{ run.checkout }} rev-parse HEAD)"
    sandbox: false
    label: take your new commits
    on: { ok: base, fail: base }

  - name: items
    call: ./backlog/item.yaml
    each: "{{ vars.chosen }}"
    parallel: "{{ inputs.parallel }}"
    from: "{{ states.base.data.commit }}"
    then: ./backlog/land.yaml
    tries: 2
    stop_after: "{{ config.autonomy.maxConsecutiveFails or 1000000 }}"
    with:
      file: "{{ inputs.file }}"
      finished_by: "{{ states.get.data.finished_by }}"
      target: "{{ states.base.data.branch }}"
      journal: "{{ run.checkout }}/{{ vars.journal }}"
      vault: "{{ states.vault.outcome == 'ok' }}"
    on: { fail: gather }
  - name: gather
    set: { results: "{{ states.items.data.items | map(attribute='then') | list }}" }
    on: { ok: [{ if: vars.blocked | length > 0, to: blocked }, done] }

finally:
  - name: close_journal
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
  - { name: summary, use: show, with: { text: '{% include "backlog/summary.txt" %}' }, label: "" }
