description: Have three reviewers read a diff at once, and a second judge check each place that they report

inputs:
  since: The branch or commit to compare with
  intent: { description: What the change is meant to do, default: "" }

let:
  reviews: "{{ [states.correctness, states.security, states.tests] }}"
  reported: "{{ states.correctness.data.findings + states.security.data.findings + states.tests.data.findings }}"

outputs:
  findings: "{{ states.confirm.data.items | map(attribute='outputs') | selectattr('confirmed') | list }}"
  # A reviewer that did not pass and named no finding has not reviewed.
  gaps: "{{ vars.reviews | rejectattr('outcome', 'eq', 'ok') | rejectattr('data.findings') | map(attribute='reason') | unique | list }}"

states:
  - name: reviewers
    label: ""
    together:
      - &reviewer
        name: correctness
        judge: '{% with concern = "correctness" %}{% include "prompts/review.md" %}{% endwith %}'
        role: reviewer
        since: "{{ inputs.since }}"
        returns: { findings: [{ place: string, problem: string }] }
      - { <<: *reviewer, name: security, judge: '{% with concern = "security" %}{% include "prompts/review.md" %}{% endwith %}' }
      - { <<: *reviewer, name: tests, judge: '{% with concern = "tests" %}{% include "prompts/review.md" %}{% endwith %}' }
    on: { fail: confirm }

  # The findings about one place are merged, and checked as one.
  - name: confirm
    if: vars.reported | length > 0
    call: ./review/confirm.yaml
    each: "{{ vars.reported | map(attribute='place') | unique | list }}"
    with:
      since: "{{ inputs.since }}"
      place: "{{ item }}"
      problems: "{{ vars.reported | selectattr('place', 'eq', item) | map(attribute='problem') | unique | list }}"
