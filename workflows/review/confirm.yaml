description: Have a second judge check what the reviewers reported about one place

inputs:
  since: The commit that the change is compared with
  place: Where the problems are said to be
  problems: { type: list }

outputs:
  place: "{{ inputs.place }}"
  # A judge that timed out has not refuted the finding, so it stands.
  confirmed: "{{ states.check.outcome != 'ok' }}"
  problem: "{{ states.check.data.problem or inputs.problems | join(' ') }}"

states:
  - name: check
    judge: '{% include "prompts/review-confirm.md" %}'
    since: "{{ inputs.since }}"
    returns: { problem: string }
    label: ""
    on: { fail: done }
