description: Put ranges of commits on the caller's branch, unchecked, for other work to build on

inputs:
  ranges: { description: "Each is BASE..COMMIT, or a commit with all its history", type: list }

states:
  - { name: stack, use: git.stack, with: { ranges: "{{ inputs.ranges }}" }, label: "", on: { skipped: done } }
  - { name: land, use: git.land, with: { commit: "{{ states.stack.data.commit }}" }, label: "" }
