description: Run a command five times, and give the median and the range of the last number that it prints

inputs:
  command: The command

outputs:
  median: "{{ (vars.samples | sort)[2] }}"
  noise: "{{ vars.samples | max - vars.samples | min }}"

states:
  - { name: begin, set: { samples: [] } }
  - name: sample
    run: "{{ inputs.command | shell }}"
    readonly: true
    max: 5
    label: ""
    on: { ok: [{ if: states.sample.output | numbers | length > 0, to: note }, no_number] }
  - name: note
    set: { samples: "{{ vars.samples + [states.sample.output | numbers | last] }}" }
    on: { ok: [{ if: vars.samples | length < 5, to: sample }, done] }
  - name: no_number
    run: echo "the measure printed no number" >&2; exit 1
    label: measure
    on: { ok: failed }
