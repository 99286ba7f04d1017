description: Commit a change only if judges from two vendors both accept it

inputs:
  task: What to build

# Where one of these is not installed, the default judge stands in and the run warns of it.
# Name them under `agents` in .loop/config.json to make that an error.
defaults:
  agents: { first_judge: claude, second_judge: codex }

states:
  - name: implement
    agent: "{{ inputs.task }}\n\n{{ failure }}"
    max: 3
  - name: gates
    use: gates
    on: { fail: implement }
  - name: first
    judge: &question "The change does this, correctly, and nothing else: {{ inputs.task }}"
    role: first_judge
    on: { fail: implement }
  - name: second
    judge: *question
    role: second_judge
    on: { fail: implement }
  - name: commit
    commit: "{{ inputs.task | subject }}"
    requires: [gates, first, second]
