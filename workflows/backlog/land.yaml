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
  journal: { description: The run's journal, default: "" }
  vault: { description: There is one, type: bool, default: false }
  section: { description: The heading that the items are under, default: "" }
  watch: { description: The item may have been withdrawn meanwhile, type: bool, default: false }

let:
  task: "{{ inputs.outputs.task | default({}, true) }}"
  notes: '{% include "backlog/notes.txt" %}'
  key: "{{ item.key | default(item.id) }}"
  account: "{{ vars.task.remarks | default([], true) | join('\n') }}"
  needed_no_change: "{{ inputs.ending == 'done' and vars.task.unchanged | default(false) }}"
  is_done: "{{ vars.why == '' }}"
  # A draft that builds on another is for that one's branch.
  awaited: "{{ run.awaited | map(attribute='then.branch') | select | list + ([item.stackedOn.branch] if item.stackedOn is defined else []) }}"
  target: "{{ vars.awaited | first | default(inputs.target) if inputs.target else '' }}"
  draft: '{% include "backlog/draft.md" %}'
  is_unpushed: "{{ states.push.outcome == 'fail' }}"
  note: "{{ 'it passed its checks, but ' ~ vars.branch ~ ' could not be pushed: ' ~ states.push.reason if vars.is_unpushed else vars.why }}"

outputs:
  number: "{{ inputs.number }}"
  id: "{{ item.id }}"
  title: "{{ item.title }}"
  result: "{{ 'done' if vars.is_done else 'skip' if states.overtaken.visits else 'escalated' }}"
  commit: "{{ vars.sha }}"
  branch: "{{ vars.branch }}"
  pr: "{{ states.pr.data.url }}"
  reason: "{{ vars.why }}"
  saved: "{{ inputs.commit or inputs.saved if not vars.sha else '' }}"
  tests: "{{ inputs.outputs.tests | default([], true) }}"
  notes: "{{ vars.notes | lines if states.remember.visits else [] }}"

states:
  - name: begin
    set:
      sha: ""
      verdict: ""
      branch: ""
      why: "{{ inputs.reason | replace('\n\n', ';\n') or 'the task made no commit' if inputs.ending != 'done' or not (inputs.commit or vars.needed_no_change) else '' }}"
  - name: offered
    if: inputs.watch
    use: backlog.offered
    with: { id: "{{ item.id }}", file: "{{ inputs.file }}", section: "{{ inputs.section }}" }
    label: ""
    on: { fail: overtaken }
  - name: wanted
    use: backlog.unfinished
    with: { id: "{{ vars.key }}", file: "{{ inputs.file }}", except: "{{ inputs.finished_by }}" }
    label: ""
    on: { ok: [{ if: vars.why != '' or vars.needed_no_change, to: remember }, { if: inputs.target != '', to: branch }, land], fail: overtaken }
  # This is not `done`, or the items that wait for it would start without its work.
  - { name: overtaken, set: { why: "{{ failure }}" } }
  - { name: leave, use: items.leave, with: { items: ["{{ dict(item, skipReason=vars.why) }}"] }, label: "", on: { ok: failed } }

  - name: land
    call: ./items/land.yaml
    with: { base: "{{ inputs.base }}", commit: "{{ inputs.commit }}", outputs: "{{ vars.task }}" }
    label: ""
    on: { fail: refused }
  - name: landed
    set: { sha: "{{ states.land.data.commit }}", verdict: "{{ states.land.data.verified }}", branch: "{{ run.branch }}" }
    on: { ok: remember }
  - name: refused
    set: { why: "it could not land: {{ states.land.data.reason }}" }
    on: { ok: [{ if: inputs.try == 1, to: failed }, remember] }

  - { name: branch, use: git.branch, with: { name: "loop/{{ item.id }}", commit: "{{ inputs.commit }}" } }
  - name: drafted
    set: { sha: "{{ inputs.commit }}", verdict: "{{ states.branch.data.verified }}", branch: "{{ states.branch.data.name }}" }
  - { name: push, use: git.push, with: { branch: "{{ vars.branch }}" }, timeout: 10m, on: { fail: remember } }
  - { name: template, use: pull.template, label: "" }
  - name: pr
    use: backlog.pr
    with:
      <<: &write_back
        id: "{{ item.id }}"
        ref: "{{ item.ref }}"
        title: "{{ item.title }}"
        branch: "{{ vars.branch }}"
        base: "{{ vars.target }}"
        verdict: "{{ vars.verdict }}"
        account: "{{ vars.account }}"
      pr_title: "{{ config.pull_request.title | render(title=item.title[:200], id=item.id) }}"
      pr_body: "{{ vars.draft }}"
    timeout: 20m
    on: { fail: remember }

  - name: remember
    use: backlog.remember
    with: { id: "{{ vars.key }}", file: "{{ inputs.file }}", done: "{{ vars.is_done }}", commit: "{{ vars.sha }}", draft: "{{ vars.branch if inputs.target }}" }
    label: ""
  - name: report
    # Items from a document are not reported to a tracker, which does not know them.
    if: config.backlog.writeback != 'none' and (inputs.file == '' or config.backlog.source == 'file')
    use: backlog.report
    with:
      <<: *write_back
      event: "{{ 'verified' if vars.is_done and not vars.is_unpushed else 'escalated' }}"
      # An adapter with no `pr` command opens the draft when it gets `draft-pr`, so send `comment` if nothing was pushed.
      writeback: "{{ 'comment' if vars.is_unpushed or vars.needed_no_change else config.backlog.writeback }}"
      commit: "{{ vars.sha }}"
      pr_url: "{{ states.pr.data.url }}"
      note: >-
        {% if vars.note %}{{ (vars.note | oneline)[:400] }} (run {{ run.id | split('-') | first }}
        {%- if item.reply is defined %}, after reply {{ item.reply }}{% endif %}){% endif %}
      was_blocked: "{{ item.reply is defined }}"
    timeout: 20m
    on: { fail: row }

  - name: row
    if: inputs.journal != ''
    use: file.append
    with:
      path: "{{ inputs.journal }}"
      line: >-
        {% with row = {'number': inputs.number, 'id': item.id, 'title': item.title, 'commit': vars.sha, 'result': 'done' if vars.is_done else 'escalated'} %}{% include "backlog/row.md" %}{% endwith %}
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
  - { name: end, set: {}, on: { ok: [{ if: vars.is_done, to: done }, blocked] } }
