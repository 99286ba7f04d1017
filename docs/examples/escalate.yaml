description: Give a cheap model two attempts, and a strong one the third
inputs:
  task: What to build
defaults:
  agents: { cheap: "claude:haiku", strong: "claude:opus" }
states:
  - name: implement
    agent: "{{ inputs.task }}\n\n{{ failure }}"
    role: "{{ 'cheap' if states.implement.visits < 2 else 'strong' }}"
    max: 3
  - { name: gates, use: gates, on: { fail: implement } }
  - name: commit
    commit: "{{ inputs.task | subject }}"
    requires: [gates]
