description: "`task`, unable to change the tests that were written for it"

inputs:
  tests: { description: Their paths, type: list }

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
        {%- endif %}
    label: ""
