defaults:
  inputs: { symptom: The build hangs }
  outcomes: { distill: { data: { slug: hang } }, consult: { data: { slugs: [hang] } } }

cases:
  - name: a confirmed diagnosis becomes a verified note
    path: [related, at_fail, at_investigate, investigate, at_verify, experiment, support, distill, at_distilled, commit, consult]
    prompts: { investigate: The build hangs, distill: "verified: true" }
    outputs: { note: hang, verified: true }
  - name: a diagnosis that the judge doubts is a hypothesis
    outcomes: { experiment: fail, support: fail }
    ending: done
    outputs: { verified: false }
  - name: a diagnosis with no experiment is a hypothesis
    outcomes: { investigate: { data: { command: "" } } }
    path: [..., at_verify, distill, ...]
    outputs: { verified: false }
  - { name: a diagnosis whose experiment cannot be run is a hypothesis, outcomes: { experiment: error }, outputs: { verified: false } }
  - { name: a note that no search finds is a failure, outcomes: { consult: ok }, path: [..., consult, lost], ending: failed }
  - { name: an investigation may time out, outcomes: { investigate: fail }, ending: failed }
  - { name: an investigation may give up, outcomes: { investigate: blocked }, ending: blocked }
  - { name: it needs a vault, outcomes: { related: skipped }, path: [no_vault], ending: failed }
