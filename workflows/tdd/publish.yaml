description: Say where a tdd run stands, in Auto-Loop's files and in `loopcraft status`

inputs:
  progress: { description: The vars of tdd, type: map }
  request: { default: "" }
  max: { type: int }

states:
  - { name: checkpoint, use: file.write, with: { path: .auto-loop/checkpoint.json, text: '{% include "checkpoint.json" %}', keep: true }, label: "" }
  - { name: count, use: file.write, with: { path: .auto-loop/iteration.txt, text: "{{ inputs.progress.iteration }}\n" }, label: "" }
  - name: show
    use: show
    with:
      text: |
        Iteration: {{ inputs.progress.iteration }}/{{ [inputs.max, inputs.progress.iteration] | max }}
        Status: {{ inputs.progress.status }}
        Acceptance Criteria:
        {%- for criterion in inputs.progress.criteria %}
        [{{ "x" if loop.index <= inputs.progress.done else " " }}] {{ criterion }}
        {%- endfor %}
        {{ inputs.progress.remarks | default('') }}
    label: ""
