description: "`task`, unable to change the tests that were written for it"

inputs:
  tests: { description: Their paths, type: list }
  green: { description: The gates passed with them before any work, type: bool }
  ruling: { description: "The outcome of the judge who was asked whether they are wrong, if one was", default: "" }

# These are passed on whole, because a project's own `task` may have other outputs.
outputs: { task: "{{ states.task.data }}" }

protect: "{{ inputs.tests | map('glob') | list }}"

states:
  - name: task
    call: task
    with:
      task: |-
        {% with source = item %}{% include "prompts/item.md" %}{% endwith %}
        {%- if inputs.tests %}

        Tests for this were written by someone else, and are part of the change: {{ inputs.tests | join(", ") }}. They must pass as they are.
        {%- if inputs.green %} They passed before any work was done, so they do not show that the task is done.{% endif %}
        {%- if inputs.ruling %} They were disputed, and {{ "have been corrected" if inputs.ruling == "ok" else "a judge has found them right" }}.
        {%- else %} A worker who finds that one contradicts the task can reply with a line that starts with `DISPUTE:` and names its file, and a judge decides.{% endif %}
        {%- endif %}
    label: ""
