description: "Turn a failure into a note in the vault: fail, investigate, verify, distill, consult"

inputs:
  symptom: What went wrong
  context: { description: Anything else that is known about it, default: "" }
  files: { description: The files that it concerns; may be repeated, type: list, default: [] }

outputs: { note: "{{ states.distill.data.slug }}", verified: "{{ states.support.outcome == 'ok' }}" }

states:
  - name: related
    use: vault.search
    with: { query: "{{ inputs.symptom }}" }
    on: { skipped: no_vault }
  - { name: at_fail, use: vault.ledger, with: &row { symptom: "{{ inputs.symptom }}", stage: fail }, label: "" }

  - { name: at_investigate, use: vault.ledger, with: { <<: *row, stage: investigate }, label: "" }
  - name: investigate
    agent: '{% include "prompts/distill-investigate.md" %}'
    consult: []
    readonly: true
    returns: { title: string, category: string, tags: list, diagnosis: string, rule: string, command: string, expected: string, merge_into: string }

  # In a live session, the engine asks the user before it runs the command outside the sandbox. A no is an `error`.
  # The note gets `verified: true` only if `support` passes. Every other route to `distill` writes a hypothesis.
  - { name: at_verify, use: vault.ledger, with: { <<: *row, stage: verify }, label: "" }
  - name: experiment
    if: states.investigate.data.command | trim != ''
    run: "{{ states.investigate.data.command | shell }}"
    readonly: true
    timeout: 10m
    on: { fail: support, skipped: distill, error: distill }
  - name: support
    judge: '{% include "prompts/distill-support.md" %}'
    commits: []
    on: { fail: distill }

  - name: distill
    use: vault.note
    with:
      title: "{{ states.investigate.data.title or inputs.symptom }}"
      category: "{{ states.investigate.data.category }}"
      tags: "{{ states.investigate.data.tags }}"
      symptom: "{{ inputs.symptom }}"
      body: '{% include "memory/note.md" %}'
      verified: "{{ states.support.outcome == 'ok' }}"
      sources: ["{{ run.base and 'commit:' ~ run.base[:10] }}", "session:{{ run.now[:10] }}-{{ run.id }}"]
      into: "{{ states.investigate.data.merge_into }}"
      related: "{{ states.related.data.slugs[:3] }}"
      files: "{{ inputs.files }}"
  - { name: at_distilled, use: vault.ledger, with: { <<: *row, stage: distilled, note: "{{ states.distill.data.slug }}" }, label: "" }
  - name: commit
    if: run.git and config.autonomy.commit
    commit: "docs: note {{ states.distill.data.slug }}"
    only: vault
    defer: true

  - name: consult
    use: vault.search
    with: { query: "{{ inputs.symptom }}", limit: 25 }
    on: { ok: [{ if: states.distill.data.slug in states.consult.data.slugs, to: done }, lost] }
  - name: lost
    use: show
    with: { text: "A search for the symptom does not find [[{{ states.distill.data.slug }}]]; give that note a more specific title." }
    on: { ok: failed }

  - { name: no_vault, use: refuse, with: { reason: "there is no vault at .loop/memory; `loopcraft init` makes one" } }
