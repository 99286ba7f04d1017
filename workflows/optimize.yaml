description: Improve a measured number in rounds, and keep a change only if it passes the gates and gains more than the noise

inputs:
  goal: What to improve
  measure: A command. The last number that it prints is the result
  rounds: { description: How many changes to try, type: int, default: 5 }
  higher: { description: A higher number is better, type: bool, default: false }
  protect: { description: "Files of the measure, which the worker may not change [default: the scripts that the command names]", type: list, default: [] }

refuse:
  - { if: inputs.rounds < 1, reason: --rounds must be at least 1 }
  - { if: not config.autonomy.commit or not run.git, reason: "each gain is kept as a commit, so it needs a git repository and `autonomy.commit`" }

let:
  scripts: '{% include "optimize/scripts.txt" %}'
  gain: "{{ (states.measure.data.median - vars.best.median) * (1 if inputs.higher else -1) }}"
  noise: "{{ [states.measure.data.noise, vars.best.noise] | max }}"
  entry: "Round {{ states.round.visits }}: {{ states.work.data.idea | oneline }}"

outputs: { first: "{{ states.first.data.median }}", best: "{{ vars.best.median }}", commits: "{{ vars.commits }}" }

states:
  - { name: baseline, use: gates.baseline, with: { trust_red: true }, label: "gates, before any work" }
  - { name: first, call: ./optimize/measure.yaml, with: &command { command: "{{ inputs.measure }}" }, label: "measure, before any work" }
  - { name: begin, set: { best: "{{ states.first.data }}", tried: [], commits: [] } }
  - { name: plot_first, use: plot, with: { chart: "{{ inputs.measure }}", label: start, value: "{{ vars.best.median }}" }, label: "" }

  - { name: round, set: { why: "", value: null }, max: "{{ inputs.rounds }}" }
  - name: work
    agent: '{% include "prompts/optimize-work.md" %}'
    consult: ["{{ inputs.goal }}"]
    returns: { idea: string }
    protect: "{{ inputs.protect or vars.scripts | lines }}"
    on: { fail: discard, blocked: give_up }
  - { name: changed, use: work.changed, on: { fail: discard } }
  - { name: gates, use: gates, with: { known_failures: "{{ 'allow' if config.tests.known_failures == 'allow' else 'forbid' }}" }, on: { fail: discard } }
  - { name: tests, use: tests.original, on: { fail: discard } }
  - { name: measure, call: ./optimize/measure.yaml, with: *command, on: { fail: discard } }
  - name: compare
    set:
      value: "{{ states.measure.data.median }}"
      why: "{% if vars.gain <= vars.noise %}{{ states.measure.data.median }} does not beat {{ vars.best.median }} by more than the noise, {{ vars.noise | round(6) }}{% endif %}"
    on: { ok: [{ if: vars.why != '', to: discard }, verify] }
  - { name: verify, judge: '{% include "prompts/optimize-verify.md" %}', on: { fail: discard } }
  - name: commit
    commit: "{{ config.commit.message | render(subject=states.work.data.idea | subject, task=inputs.goal) }}\n\nThe measure went from {{ vars.best.median }} to {{ vars.value }}."
    requires: [gates, tests, verify]
    on: { fail: discard }
  - name: keep
    set:
      best: "{{ states.measure.data }}"
      commits: "{{ vars.commits + [states.commit.data.sha] }}"
      tried: "{{ vars.tried + [vars.entry ~ ' Kept, at ' ~ vars.value ~ '.'] }}"
    on: { ok: plot }

  - { name: discard, set: { why: "{{ vars.why or failure | oneline }}" } }
  - { name: undo, use: work.restore, with: { warn: false }, label: "" }
  - { name: note, set: { tried: "{{ vars.tried + [vars.entry ~ ' Dropped: ' ~ vars.why[:400] ~ (' (saved in ' ~ states.undo.data.ref ~ ')' if states.undo.data.files else '')] }}" } }
  - name: plot
    if: vars.value is not none
    use: plot
    with: { chart: "{{ inputs.measure }}", label: "round {{ states.round.visits }}", value: "{{ vars.value }}", kept: "{{ vars.why == '' }}" }
    label: ""
    on: { ok: [{ if: states.round.visits < inputs.rounds, to: round }, summary] }

  - { name: give_up, use: work.restore, label: "" }
  - name: summary
    use: show
    with: { text: "From {{ states.first.data.median }} to {{ vars.best.median }}. Changes kept: {{ vars.commits | length }}.\n{{ vars.tried | join('\n') }}" }
    label: ""
    on: { ok: [{ if: not vars.commits, to: failed }, nothing_left] }
  # Every change was either committed with its evidence or undone.
  - { name: nothing_left, use: work.changed, expect: fail, label: "" }
