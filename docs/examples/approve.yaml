description: Plan, wait for a person's approval, then implement

inputs:
  task: What to build

states:
  - name: plan
    agent: |
      Plan this change, and make none of it yet: {{ inputs.task }}
      {% if states.feedback.data.choice %}
      Your last plan was sent back.

      The plan: {{ states.plan.data.plan }}
      The reason: {{ states.feedback.data.choice }}
      {% endif %}
    readonly: true
    returns: { plan: string }
    max: 3

  # With no terminal the run waits here for `loopcraft answer`.
  - name: approve
    ask: "{{ states.plan.data.plan }}\n\nBuild it this way?"
    choices: ["yes", revise, "no"]
    on: { "yes": implement, revise: feedback }
  - name: feedback
    ask: What should change?
    answer: text
    on: { ok: plan }

  - name: implement
    agent: "Do this: {{ inputs.task }}\n\nFollow the approved plan:\n{{ states.plan.data.plan }}\n\n{{ failure }}"
    max: 3
  - name: gates
    use: gates
    on: { fail: implement }
  - name: review
    judge: "The change follows this plan, and does nothing else:\n{{ states.plan.data.plan }}"
    on: { fail: implement }
  - name: commit
    commit: "{{ inputs.task | subject }}"
    requires: [gates, review]
