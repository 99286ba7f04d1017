description: Put the commit of a `task` that ran in its own worktree on the caller's branch. If the branch has moved, run the gates again first

inputs:
  ending: { description: How the task ended, default: done }
  outputs: { description: The task's outputs, type: map }
  base: The commit that it started from
  commit: The last commit that it made, or nothing if it needed no change
  trial: { description: "A failure does not count, so it is not confirmed", type: bool, default: false }

let:
  # Only tests that were accepted as known failures of the task may fail on the new base.
  accepted: "{{ inputs.outputs.known_failures | default([], true) }}"
  has_passed: "{{ not states.rebase.data.moved or (run.tried.tree is defined and run.tried.tree == states.rebase.data.tree) }}"

outputs:
  tree: "{{ states.rebase.data.tree }}"
  commit: "{{ states.land.data.sha or states.land_rebased.data.sha }}"
  verified: "{{ states.land.data.verified or states.land_rebased.data.verified }}"
  reason: "{{ (failure or 'on the new base, tests fail that passed with it before') if states.undo.visits else '' }}"

states:
  - name: rebase
    if: inputs.ending == 'done' and inputs.commit != ''
    use: git.rebase
    with: { base: "{{ inputs.base }}", commit: "{{ inputs.commit }}" }
    on: { ok: [{ if: vars.has_passed, to: land }, rubric], fail: undo, skipped: done }
  - { name: land, use: git.land, with: &rebased { commit: "{{ states.rebase.data.commit }}" }, on: { ok: done, fail: undo } }

  - { name: rubric, use: rubric.select, label: "" }
  - name: gates
    use: gates
    with:
      commands: "{{ states.rubric.data.gates | select('in', config.gates) | list }}"
      checks: ["{{ states.rubric.data.gates | reject('in', config.gates) | list }}", "{{ states.rubric.data.checks }}"]
      known_failures: "{{ 'allow' if vars.accepted else 'forbid' }}"
      confirm: "{{ not inputs.trial }}"
    label: gates, on the new base
    on:
      ok: [{ if: "states.gates.data.known | reject('in', vars.accepted) | list | length > 0", to: undo }, land_rebased]
      fail: undo
  - { name: land_rebased, use: git.land, with: *rebased, requires: [gates], label: land, on: { ok: done, fail: undo } }

  # The item's own commit keeps what is undone here.
  - { name: undo, use: work.restore, with: { warn: false }, label: "", on: { ok: failed } }
