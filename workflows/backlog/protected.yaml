description: "`task`, unable to change the tests that were written for it"

inputs:
  tests: { description: Their paths, type: list }
  green: { description: The gates passed with them before any work, type: bool }

# These are passed on whole, because a project's own `task` may have other outputs.
outputs: { task: "{{ states.task.data }}" }

protect: "{{ inputs.tests | map('glob') | list }}"

states:
  - name: task
    call: task
    with:
      task: |-
        {{ item.title }}
        {%- if item.body %}

        {{ item.body }}
        {%- endif %}
        {%- if inputs.tests %}

        Tests for this were written by someone else, and are part of the change: {{ inputs.tests | join(", ") }}. They must pass as they are.
        {%- if inputs.green %} They passed before any work was done, so they do not show that the task is done.{% endif %}
        {%- endif %}
    label: ""
