description: Commit a change if most of three vendors' judges accept it
inputs:
  task: What to build
defaults:
  agents: { first: claude, second: codex, third: gemini }
states:
  - name: implement
    agent: "{{ inputs.task }}\n\n{{ failure }}"
    max: 3
  - { name: gates, use: gates, on: { fail: implement } }
  - name: vote
    need: majority
    together:
      - { name: claude, role: first, judge: &question "The change does this, correctly, and nothing else: {{ inputs.task }}" }
      - { name: codex, role: second, judge: *question }
      - { name: gemini, role: third, judge: *question }
    on: { fail: implement }
  - name: commit
    commit: "{{ inputs.task | subject }}"
    requires: [gates, vote]
