description: Note in the vault how a piece of work ended, and have the vault committed

inputs:
  subject: The work, in a line
  result: How it ended
  symptom: { description: "Its failure, if it needs a person", default: "" }

states:
  - name: latest
    use: vault.state
    with: { section: working, key: latest, text: "{{ inputs.subject }}: {{ inputs.result }} (run {{ run.id }})" }
    label: ""
  - name: question
    use: vault.state
    with: { section: questions, key: "open {{ inputs.subject }}", text: "{{ inputs.symptom }}" }
    label: ""
  - { name: ledger, if: inputs.symptom != '', use: vault.ledger, with: { symptom: "{{ inputs.symptom }}", stage: fail }, label: "" }
  - name: commit
    if: run.git and config.autonomy.commit
    commit: "docs: update the hand-off"
    only: vault
    defer: true
    label: ""
