description: After one item, in the run's own worktree. It lands the item and reports it, or ends `failed` to ask for a fresh try

inputs:
  number: { type: int }
  try: { type: int }
  earlier: { description: What this workflow said of the try before, type: map }
  ending: How the item ended
  reason: Why
  outputs: { type: map }
  base: The commit that it started from
  commit: The last that it made
  saved: The ref that holds what it left uncommitted
  file: { description: The backlog's document, default: "" }
  finished_by: { description: The run whose work the user has chosen to redo, default: "" }
  target: { description: The branch that a draft is for. Without one the item lands on the run's branch, default: "" }
  journal: The run's journal
  vault: { description: There is one, type: bool }

outputs:
  number: "{{ inputs.number }}"
  id: "{{ item.id }}"
  title: "{{ item.title }}"
  result: "{{ 'done' if vars.sha else 'skip' if states.wanted.outcome == 'fail' else 'escalated' }}"
  commit: "{{ vars.sha }}"
  branch: "{{ vars.branch }}"
  pr: "{{ states.pr.data.url }}"
  reason: "{{ vars.why }}"
  saved: "{{ inputs.commit or inputs.saved if not vars.sha else '' }}"
  tests: "{{ inputs.outputs.tests | default([], true) }}"
  notes: "{{ vars.notes | default([]) }}"

states:
  - name: begin
    set:
      sha: ""
      verdict: ""
      branch: ""
      why: "{{ inputs.reason | replace('\n\n', ';\n') or 'the task made no commit' if inputs.ending != 'done' or not inputs.commit else '' }}"
  - name: wanted
    use: backlog.unfinished
    with: { id: "{{ item.id }}", file: "{{ inputs.file }}", except: "{{ inputs.finished_by }}" }
    label: ""
    on: { ok: [{ if: vars.why != '', to: remember }, { if: inputs.target != '', to: branch }, rebase], fail: overtaken }
  - { name: overtaken, set: { why: "{{ failure }}" }, on: { ok: done } }

  - name: rebase
    use: git.rebase
    with: { base: "{{ inputs.base }}", commit: "{{ inputs.commit }}" }
    on: { ok: [{ if: states.rebase.data.moved, to: rubric }, land], fail: refused }
  - { name: land, use: git.land, with: &rebased { commit: "{{ states.rebase.data.commit }}" }, on: { ok: landed, fail: refused } }
  - { name: rubric, use: rubric.select, label: "" }
  # Only tests that were accepted as known failures of the item may fail here. Its commit names no others.
  - name: gates
    use: gates
    with:
      commands: "{{ states.rubric.data.gates | select('in', config.gates) | list }}"
      checks: ["{{ states.rubric.data.gates | reject('in', config.gates) | list }}", "{{ states.rubric.data.checks }}"]
      known_failures: "{{ 'allow' if (inputs.outputs.task | default({}, true)).known_failures | default([], true) else 'forbid' }}"
    label: gates, on the new base
    on:
      ok: [{ if: "states.gates.data.known | length > 0 and states.gates.data.known | reject('in', inputs.outputs.task.known_failures) | list | length > 0", to: refused }, land_rebased]
      fail: refused
  - { name: land_rebased, use: git.land, with: *rebased, requires: [gates], label: land, on: { fail: refused } }
  - name: landed
    set:
      sha: "{{ states.rebase.data.commit }}"
      verdict: "{{ states.land.data.verified or states.land_rebased.data.verified }}"
      branch: "{{ run.branch }}"
    on: { ok: remember }

  - name: refused
    set: { why: "it could not land: {{ failure or 'on the new base, tests fail that passed with it before' }}" }
  - { name: undo, use: work.restore, label: "", on: { ok: [{ if: inputs.try == 1, to: failed }, remember] } }

  - { name: branch, use: git.branch, with: { name: "loop/{{ item.id }}", commit: "{{ inputs.commit }}" } }
  - name: drafted
    set: { sha: "{{ inputs.commit }}", verdict: "{{ states.branch.data.verified }}", branch: "{{ states.branch.data.name }}" }
  - { name: push, use: git.push, with: { branch: "{{ vars.branch }}" }, timeout: 10m, on: { fail: remember } }
  - name: pr
    use: backlog.pr
    with: { id: "{{ item.id }}", ref: "{{ item.ref }}", branch: "{{ vars.branch }}", base: "{{ inputs.target }}", verdict: "{{ vars.verdict }}" }
    timeout: 20m
    on: { fail: remember }

  - name: remember
    use: backlog.remember
    with: { id: "{{ item.id }}", file: "{{ inputs.file }}", done: "{{ vars.sha != '' }}" }
    label: ""
  - name: report
    # Items from a document are not reported to a tracker, which does not know them.
    if: config.backlog.writeback != 'none' and (inputs.file == '' or config.backlog.source == 'file')
    use: backlog.report
    with:
      id: "{{ item.id }}"
      ref: "{{ item.ref }}"
      event: "{{ 'verified' if vars.sha else 'escalated' }}"
      # An adapter with no `pr` command opens the draft when it gets `draft-pr`, so send `comment` if the push failed.
      writeback: "{{ 'comment' if states.push.outcome == 'fail' else config.backlog.writeback }}"
      verdict: "{{ vars.verdict }}"
      commit: "{{ vars.sha }}"
      branch: "{{ vars.branch }}"
      base: "{{ inputs.target }}"
      pr_url: "{{ states.pr.data.url }}"
      note: "{% if vars.why %}{{ (vars.why | oneline)[:400] }} (run {{ run.id | split('-') | first }}){% endif %}"
    timeout: 20m
    on: { fail: notes }

  - name: notes
    set:
      notes:
        - "{{ inputs.outputs.notes | default([], true) | join('; ') }}"
        - "{{ 'this was a fresh try; the first is commit ' ~ inputs.earlier.saved[:10] ~ ', and ' ~ inputs.earlier.reason if inputs.earlier else '' }}"
        - "{{ 'push failed, so there is no pull request: ' ~ states.push.reason if states.push.outcome == 'fail' else '' }}"
        - "{{ 'pr failed: ' ~ states.pr.reason if states.pr.outcome == 'fail' else '' }}"
        - "{{ '`pr` is not set in the config, so a pull request is left to `backlog.report`' if states.pr.outcome == 'skipped' else '' }}"
        - "{{ 'report failed: ' ~ states.report.reason if states.report.outcome == 'fail' else '' }}"
        - "{{ '`backlog.report` is not set, so nothing was reported' if config.backlog.writeback == 'comment' and not config.backlog.report else '' }}"
  - name: tidy
    set:
      notes: "{{ (vars.notes + (inputs.outputs.task | default({}, true)).remarks | default([], true)) | select | map('oneline') | list }}"
  - name: row
    use: file.append
    with:
      path: "{{ inputs.journal }}"
      line: >-
        {% with row = {'number': inputs.number, 'id': item.id, 'title': item.title, 'commit': vars.sha, 'result': 'done' if vars.sha else 'escalated'} %}{% include "backlog/row.md" %}{% endwith %}
    label: ""

  # Remove the open question that a blocked `task` wrote to STATE.md, and write one that says where the work is saved.
  - name: withdraw
    if: inputs.vault
    use: vault.state
    with: { section: questions, key: "open {{ item.title | subject }}", text: "" }
    label: ""
    on: { skipped: end, error: end }
  - name: question
    use: vault.state
    with:
      section: questions
      key: "item {{ item.id }}"
      text: >-
        {% if vars.why %}{{ item.title | subject }} ({{ item.id }}) is blocked{% if inputs.saved or inputs.commit %},
        with its work in {{ inputs.commit or inputs.saved }}{% endif %}: {{ vars.why }}{% endif %}
    label: ""
    on: { error: end }
  - { name: end, set: {}, on: { ok: [{ if: vars.sha != '', to: done }, blocked] } }
