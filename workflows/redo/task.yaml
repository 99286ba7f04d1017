description: "`task`, on top of some commits and from the work of an earlier try"

inputs:
  text: The task
  settings: { description: The inputs of that try, type: map, default: {} }
  stack: { description: Ranges of commits to build on, type: list, default: [] }
  old_work: { description: "The `base` and the `tree` of that try", type: map, default: {} }

outputs:
  question: "{{ states.task.data.question | default('') }}"
  known_failures: "{{ states.task.data.known_failures | default([], true) }}"

states:
  - { name: stack, call: ./items/stack.yaml, with: { ranges: "{{ inputs.stack }}" }, label: "" }
  - name: old_work
    if: inputs.old_work | length > 0
    use: git.apply
    with: { base: "{{ inputs.old_work.base }}", tree: "{{ inputs.old_work.tree }}" }
    label: earlier work
  - name: task
    call: task
    with:
      task: "{{ inputs.text }}"
      rubric: "{{ inputs.settings.rubric | default([]) }}"
      test_changes: "{{ inputs.settings.test_changes | default(config.tests.changes or 'judge') }}"
    label: ""
