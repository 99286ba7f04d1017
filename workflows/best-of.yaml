description: Give one task to several agents side by side, and land the attempt that a judge picks from those that pass every check

inputs:
  task: What to do
  candidate: { description: "An agent that makes an attempt, as for --worker; may be repeated", type: list }
  parallel: { description: "Attempts to run at once [default: all]", type: int, default: "{{ inputs.candidate | length }}" }

refuse:
  - { if: inputs.candidate | length < 2, reason: "give --candidate at least twice, as in `--candidate claude --candidate codex`; for one agent, use `task`" }
  - { if: inputs.parallel < 1, reason: --parallel must be at least 1 }
  - { if: not run.git, reason: "each attempt needs a git worktree, and this folder is not in a git repository" }
  - { if: not config.autonomy.commit, reason: "`autonomy.commit` is false, and each attempt is kept as a commit; set it to true" }

let:
  passed: "{{ states.attempts.data.items | selectattr('ending', 'eq', 'done') | selectattr('commit') | list }}"
  number: "{{ 1 if vars.passed | length == 1 else states.pick.data.winner or 0 }}"
  is_picked: "{{ vars.number >= 1 and vars.number <= vars.passed | length }}"
  winner: "{{ vars.passed[vars.number - 1] if vars.is_picked else none }}"

outputs:
  winner: "{{ vars.winner.item if states.land.outcome == 'ok' else '' }}"
  commit: "{{ states.land.data.commit }}"
  attempts: "{{ states.attempts.data.items }}"

states:
  - name: attempts
    call: task
    each: "{{ inputs.candidate }}"
    agents: { worker: "{{ item }}" }
    parallel: "{{ inputs.parallel }}"
    from: "{{ run.base }}"
    keep: true
    with: { task: "{{ inputs.task }}", distill: false }
    on: { fail: [{ if: not vars.passed, to: blocked }, pick] }

  # The judge is not told which agent made which attempt.
  - name: pick
    if: vars.passed | length != 1
    judge: '{% include "prompts/best-of.md" %}'
    commits: "{{ vars.passed | map(attribute='commit') | list }}"
    returns: { winner: int }
    max: 3
    on: { ok: [{ if: vars.is_picked, to: overlap }, pick], skipped: overlap }

  - name: overlap
    run: >-
      git diff --name-only --no-renames -z {{ vars.winner.base }} {{ vars.winner.commit }}
      | xargs -0 git -C "$(git rev-parse --show-toplevel)" --literal-pathspecs status --porcelain --
    max: 100
    label: ""
    on: { ok: [{ if: states.overlap.output | trim != '', to: make_room }, land] }
  - name: make_room
    use: pause
    with: { reason: "the winner changes files in which you have uncommitted changes. Commit or stash yours, and resume\n{{ states.overlap.output }}" }
    on: { ok: overlap }

  - name: land
    call: ./items/land.yaml
    with: { base: "{{ vars.winner.base }}", commit: "{{ vars.winner.commit }}", outputs: "{{ vars.winner.outputs }}" }
    label: ""

finally:
  - name: summary
    use: show
    with: { text: '{% include "items/attempts.txt" %}' }
    label: ""
