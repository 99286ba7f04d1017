description: Tell a reviewer that their request is left for a person

inputs:
  id: The pull request
  round: { type: int }

states:
  - name: reply
    use: pull.reply
    with:
      id: "{{ inputs.id }}"
      thread: "{{ item.thread }}"
      text: "This is not addressed, since the rounds of fixing are used up. Reply here to have it tried."
      mark: "round {{ inputs.round }} {{ item.topic }}"
    label: ""
