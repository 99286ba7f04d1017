description: Review a branch's whole diff for three concerns at once, and show the findings that a second judge confirms

inputs:
  since: { description: "The branch or commit to compare with [default: the default branch]", default: "{{ config.base or '' }}" }
  fix: { description: Fix the confirmed findings through `task`, type: bool, default: false }
  intent: { description: What the change is meant to do, default: "" }

refuse:
  - { if: not run.git, reason: "a review reads a branch's diff, and this folder is not in a git repository" }

let:
  since: "{{ inputs.since or states.default_branch.output | trim or 'origin/HEAD' }}"
  gaps: "{{ states.find.data.gaps or [] }}"
  findings: "{{ states.find.data.findings or [] }}"

outputs:
  findings: "{{ vars.findings }}"
  commit: "{{ states.fix.data.commit }}"

states:
  - name: default_branch
    if: inputs.since == ''
    run: >-
      git symbolic-ref --quiet --short refs/remotes/origin/HEAD
      || git rev-parse --quiet --verify --abbrev-ref main
      || git rev-parse --quiet --verify --abbrev-ref master
    label: ""
    on: { fail: no_base }
  - name: resolve
    run: git rev-parse --quiet --verify --end-of-options "{{ vars.since }}^{commit}"
    label: ""
    on: { fail: unknown_base }

  # The reviewers' own verdicts stay in the called workflow, so that no unconfirmed finding is shown.
  - name: find
    call: ./review/find.yaml
    with: { since: "{{ vars.since }}", intent: "{{ inputs.intent }}" }
    label: review

  - name: summary
    use: show
    with: { text: '{% include "review/summary.txt" %}' }
    label: ""
    on: { ok: [{ if: "vars.gaps | length > 0 or (vars.findings | length > 0 and not inputs.fix)", to: unresolved }, { if: not vars.findings, to: done }, fix] }
  - name: unresolved
    use: fail
    with: { reason: "{{ 'the review is not complete' if vars.gaps else 'the review has findings; --fix fixes them' }}" }
    label: ""

  - name: fix
    call: task
    with: { task: '{% include "prompts/review-fix.md" %}' }
  - name: fixed
    use: show
    with: { text: '{% include "review/summary.txt" %}' }
    label: ""
    on: { ok: done }

  - { name: no_base, use: refuse, with: { reason: "there is no default branch to compare with; name one, as in `loopcraft run review develop`" } }
  - { name: unknown_base, use: refuse, with: { reason: "`{{ vars.since }}` is not a branch or a commit; `git branch --all` lists the branches" } }
