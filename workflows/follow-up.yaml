description: Follow up loopcraft's open pull requests. Fix failed checks, address review comments, and resolve conflicts

inputs:
  pr: { description: "The number of one pull request [default: all from loopcraft's branches]", default: "" }
  wait: { description: The longest wait for the checks of one pull request, type: duration, default: 1h }
  every: { description: The time between two looks at them, type: duration, default: 30s }

# Each fix has a worktree of its own, so this one is only a place to run git in.
defaults:
  worktree: true
  branch: "follow-up/{{ run.id }}"
  temporary: true
  setup: false

refuse:
  - if: not config.pull_request.command
    reason: "`pull_request.command` is not set in .loop/config.json; `loopcraft init --backlog auto --writeback draft-pr` writes or shows it"
  - { if: not config.autonomy.commit, reason: "`autonomy.commit` is false, and each fix is pushed as a commit; set it to true" }

let:
  number: "{{ inputs.pr | split('/') | last | trim('#!') }}"
  pulls: "{{ states.list.data.pulls | selectattr('id', 'eq', vars.number) | list if inputs.pr else states.list.data.pulls }}"
  # Each gets a first turn with no wait, so that one with slow checks does not hold the others up.
  quick_turns: "{{ vars.pulls | length if vars.pulls | length > 1 and inputs.wait | seconds > 0 else 0 }}"
  ended: "{{ vars.turns[vars.quick_turns:] }}"

outputs:
  pulls: "{{ vars.ended }}"

states:
  - { name: begin, set: { turns: [] } }
  - name: list
    use: pull.list
    label: ""
    on: { ok: [{ if: inputs.pr != '' and not vars.pulls, to: unknown }, next] }
  - { name: unknown, use: refuse, with: { reason: "{{ inputs.pr }} is not an open pull request from one of loopcraft's branches" } }

  - name: next
    if: vars.ended | length < vars.pulls | length
    set: { pull: "{{ vars.pulls[(vars.turns | length) % (vars.pulls | length)] }}" }
    max: 10000
    on: { skipped: summary }
  - name: pull
    call: ./follow-up/pull.yaml
    with: { pull: "{{ vars.pull }}", wait: "{{ '0s' if vars.turns | length < vars.quick_turns else inputs.wait }}", every: "{{ inputs.every }}" }
    label: ""
    on: { fail: note, blocked: note }
  - name: note
    set:
      turns: "{{ vars.turns + [dict(vars.pull, result=states.pull.data.result or 'error', reason=states.pull.data.reason or states.pull.reason)] }}"
    on: { ok: next }

  - name: summary
    if: vars.pulls | length > 0 or inputs.wait | seconds > 0
    use: show
    with: { text: '{% include "follow-up/summary.txt" %}' }
    label: ""
    on:
      ok:
        - { if: "'error' in vars.ended | map(attribute='result') | list", to: unreadable }
        - { if: "vars.ended | selectattr('result', 'in', ['stopped', 'waiting']) | list | length > 0", to: unfinished }
        - done
  - { name: unreadable, use: fail, with: { reason: "{{ (vars.ended | selectattr('result', 'eq', 'error') | first).reason }}" }, label: "" }
  - { name: unfinished, use: fail, with: { reason: not every pull request is ready }, label: "", on: { fail: blocked } }
