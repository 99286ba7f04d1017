description: Poll the backlog until the run is stopped, within a budget for each day

inputs:
  settings: { description: "The inputs of `backlog`, with `cap`, `journal` and `vault`", type: map }

let:
  calls: "{{ states.spent.data.agent_calls - vars.day_start.agent_calls }}"
  cost: "{{ states.spent.data.cost - vars.day_start.cost }}"
  is_spent: "{{ vars.calls >= inputs.settings.daily_calls or (inputs.settings.daily_cost > 0 and vars.cost >= inputs.settings.daily_cost) }}"
  # Each failure in a row doubles the wait, up to an hour.
  interval: "{{ inputs.settings.every | seconds }}"
  delay: "{{ [vars.interval, [vars.interval * 2 ** [vars.failures, 20] | min, 3600] | min] | max }}"
  status: '{% include "backlog/watching.txt" %}'

states:
  - { name: begin, set: { day: "", tried: [], answered: [], failures: 0, shown: "" } }
  - { name: spent, use: spent, max: 100000000, label: "" }
  - { name: new_day, if: "vars.day != run.now[:10]", set: { day: "{{ run.now[:10] }}", day_start: "{{ states.spent.data }}" } }

  - name: poll
    if: not vars.is_spent
    call: ./poll.yaml
    with: { settings: "{{ inputs.settings }}", tried: "{{ vars.tried }}", answered: "{{ vars.answered }}" }
    label: ""
    on: { fail: note, blocked: note, skipped: status }
  - name: note
    set:
      failures: "{{ 0 if states.poll.outcome == 'ok' else vars.failures + 1 }}"
      tried: "{{ states.poll.data.tried }}"
      answered: "{{ states.poll.data.answered }}"
    on: { ok: [{ if: states.poll.outcome == 'ok' and states.poll.data.worked, to: spent }, status] }

  - { name: status, if: vars.status != vars.shown, use: show, with: { text: "{{ vars.status }}" }, label: "{{ vars.status }}", on: { skipped: rest } }
  - { name: shown, set: { shown: "{{ vars.status }}" } }
  - { name: rest, use: wait, with: { for: "{{ vars.delay }}" }, label: "", on: { ok: spent, fail: spent } }
