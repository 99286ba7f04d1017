description: After one fix, push its commit and say what was done. It ends `failed` to have the fix made again on a branch that has moved

inputs:
  try: { type: int }
  ending: How the fix ended
  reason: Why
  outputs: { type: map }
  base: The commit that it started from
  commit: The last that it made
  pull: { type: map }
  theirs: The commit of the pull request's base
  round: { type: int }

let:
  has_change: "{{ inputs.ending == 'done' and inputs.commit != '' }}"
  commit: "{{ states.join.data.commit or inputs.commit }}"

outputs:
  replied: "{{ states.reply.outcome == 'ok' }}"
  reason: "{{ states.reply.reason or failure }}"

states:
  - name: join
    if: vars.has_change and item.kind | default('') == 'conflict'
    use: git.join
    with: { commit: "{{ inputs.commit }}", ours: "{{ inputs.base }}", theirs: "{{ inputs.theirs }}" }
    label: ""
  - name: push
    if: vars.has_change
    use: git.push
    with: { branch: "{{ inputs.pull.branch }}", commit: "{{ vars.commit }}" }
    timeout: 10m
    on: { fail: fetch }
  - name: fetch
    use: git.fetch
    with: { branch: "{{ inputs.pull.branch }}" }
    label: ""
    on:
      ok: [{ if: states.push.outcome == 'fail' and states.fetch.data.commit != inputs.base and inputs.try < 3, to: failed }, reply]
      fail: reply
  - name: reply
    use: pull.reply
    with:
      id: "{{ inputs.pull.id }}"
      thread: "{{ item.thread }}"
      text: '{% include "follow-up/reply.txt" %}'
      mark: "round {{ inputs.round }} {{ item.topic }}"
    timeout: 20m
    on: { fail: blocked }
