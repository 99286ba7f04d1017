description: While an item waits to land, run the gates on it together with the items that are ahead of it

inputs:
  outputs: { description: The item's outputs, type: map }
  base: The commit that it started from
  commit: The last commit that it made

# If landing the item gives this very tree, the gates need not run again.
outputs: { tree: "{{ states.land.data.tree }}" }

states:
  - { name: ahead, call: ./items/stack.yaml, with: { ranges: "{{ run.ahead }}" }, label: "" }
  - name: land
    call: ./items/land.yaml
    with: { base: "{{ inputs.base }}", commit: "{{ inputs.commit }}", outputs: "{{ inputs.outputs }}", trial: true }
    label: ""
