description: Fails if the item has been withdrawn from the backlog

inputs:
  file: { description: The backlog's document, default: "" }
  section: { description: The heading that the items are under, default: "" }

states:
  - { name: offered, use: backlog.offered, with: { id: "{{ item.id }}", file: "{{ inputs.file }}", section: "{{ inputs.section }}" }, label: "" }
