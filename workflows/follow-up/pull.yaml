description: Take one pull request through rounds of fixing, until nothing is left or a person is needed

inputs:
  pull: { description: What `pull.list` said of it, type: map }
  wait: { description: The longest wait for its checks, type: duration }
  every: { description: The time between two looks at them, type: duration }

let:
  now: "{{ states.get.data }}"
  head: "{{ states.branch.data.commit }}"
  conflicts: "{{ states.merge.data.conflicts }}"
  # A forge takes a moment to notice a push, and to start its checks. It may start none while there is a conflict.
  is_behind: "{{ vars.now.head != vars.head }}"
  lacks_checks: "{{ vars.now.checks == 0 and vars.had_checks and not vars.conflicts }}"
  is_unsettled: "{{ vars.is_behind or vars.lacks_checks or vars.now.pending | length > 0 }}"
  may_start_checks: "{{ vars.now.checks == 0 and states.rest.visits == 0 and not vars.conflicts }}"
  may_wait: "{{ states.rest.visits * [inputs.every | seconds, 0.01] | max < inputs.wait | seconds }}"
  problems: >-
    {{ ([{'topic': 'conflict ' ~ vars.head, 'kind': 'conflict', 'title': 'The conflict of ' ~ inputs.pull.url, 'thread': ''}] if vars.conflicts else [])
    + ([{'topic': 'checks ' ~ vars.head, 'kind': 'checks', 'title': 'The checks of ' ~ inputs.pull.url, 'thread': '', 'failed': vars.now.failed}] if vars.now.failed else []) }}
  # What a round has tried on this very commit is not tried again.
  fixes: "{{ vars.problems | rejectattr('topic', 'in', vars.now.answered) | list + vars.now.requests }}"
  is_stuck: "{{ vars.problems | length > 0 and not vars.fixes }}"
  is_capped: "{{ vars.fixes | length > 0 and [vars.now.rounds, states.fix.visits] | max >= config.pull_request.rounds }}"
  reason: '{% include "follow-up/reason.txt" %}'

outputs:
  result: "{{ vars.result }}"
  reason: "{{ vars.reason if vars.result else '' }}"

states:
  - { name: begin, set: { result: "", had_checks: false } }
  - name: get
    use: pull.get
    with: { id: "{{ inputs.pull.id }}" }
    max: 1000000
    label: ""
    on: { ok: [{ if: not vars.now.open, to: closed }, branch] }
  - { name: branch, use: git.fetch, with: { branch: "{{ inputs.pull.branch }}" }, label: "" }
  - { name: base, use: git.fetch, with: { branch: "{{ vars.now.base }}" }, label: "" }
  - { name: merge, use: git.merge, with: { ours: "{{ vars.head }}", theirs: "{{ states.base.data.commit }}" }, label: "" }
  - name: decide
    set: { had_checks: "{{ vars.had_checks or vars.now.checks > 0 or vars.now.answered | select('startingwith', 'checks ') | list | length > 0 }}" }
    on:
      ok:
        - { if: (vars.is_unsettled or vars.may_start_checks) and vars.may_wait, to: rest }
        - { if: vars.is_behind, to: waiting }
        - { if: vars.now.stopped and vars.now.rounds == 0 and not vars.now.requests, to: stopped }
        - { if: vars.is_stuck or vars.is_capped, to: decline }
        - { if: vars.fixes | length > 0, to: fix }
        - { if: vars.is_unsettled, to: waiting }
        - ready
  - name: rest
    use: wait
    with: { for: "{{ inputs.every }}" }
    label: "wait for the checks of {{ inputs.pull.url }}, for up to {{ inputs.wait }}"
    on: { ok: get, fail: get }

  # Each fix starts from what the remote has by then, so it builds on the one before and on people's commits.
  - name: fix
    call: ./follow-up/fix.yaml
    each: "{{ vars.fixes }}"
    parallel: 1
    from: "refs/remotes/{{ states.branch.data.remote }}/{{ inputs.pull.branch }}"
    then: ./follow-up/publish.yaml
    tries: 3
    with: { pull: "{{ dict(inputs.pull, base=vars.now.base) }}", theirs: "{{ states.base.data.commit }}", round: "{{ vars.now.round + 1 }}" }
    label: "{{ inputs.pull.title | subject }}"
    on: { ok: get, fail: [{ if: "states.fix.data.items | rejectattr('then.replied') | list | length > 0", to: unanswered }, get] }
  - { name: unanswered, use: fail, with: { reason: "{{ (states.fix.data.items | rejectattr('then.replied') | first).then.reason }}" }, label: "" }

  - name: decline
    call: ./follow-up/decline.yaml
    each: "{{ vars.now.requests }}"
    with: { id: "{{ inputs.pull.id }}", round: "{{ vars.now.round }}" }
    label: ""
  - name: ask_for_help
    use: pull.reply
    with:
      id: "{{ inputs.pull.id }}"
      text: "This needs a person: {{ vars.reason }}. After a new commit or a new comment, loopcraft tries again."
      mark: "stopped {{ vars.now.round }} {{ vars.head }}"
    label: ask for a person
  - { name: stopped, set: { result: stopped }, on: { ok: done } }
  - { name: waiting, set: { result: waiting }, on: { ok: done } }
  - { name: closed, set: { result: closed }, on: { ok: done } }
  - { name: ready, set: { result: ready } }
