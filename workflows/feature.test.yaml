defaults:
  inputs: { spec: Add search }
  outcomes:
    order: &planned { data: { items: [&index { id: index, title: Build an index, body: By word, after: [] }, &page { id: page, title: Add a page, body: With a form, after: [index] }] } }
    approve: "yes"

cases:
  - name: an approved plan is built and reviewed
    path: [begin, plan, order, approve, items, review]
    prompts: { approve: "page: Add a page (after index)" }
    ending: done
  - name: the planner hears what the user wants changed
    outcomes: { approve: [change, "yes"], changes: { data: { choice: Leave out the page } } }
    prompts: { plan#2: [Leave out the page, Build an index] }
    ending: done
  - { name: a refused plan builds nothing, outcomes: { approve: "no" }, path: [..., approve], ending: failed }
  - name: a plan with a cycle goes back to the planner
    outcomes: { plan: [fail, ok], order: [{ outcome: fail, reason: a waits for a }, *planned] }
    prompts: { plan#3: a waits for a }
  - { name: empty plans block the run, outcomes: { plan: { data: { items: [] } } }, max: { plan: 2 }, ending: blocked }
  - { name: a planner may give up, outcomes: { plan: blocked }, ending: blocked }
  - name: a blocked item blocks the run, and says what is left
    outcomes: { items: { outcome: fail, data: { items: [{ item: *index, ending: blocked, reason: It gave up., commit: "", saved: refs/x }], not_started: [*page] } } }
    prompts: { unfinished: ["Build an index: It gave up. Its work is in refs/x", "Add a page: not started"] }
    ending: blocked
  - { name: a list that is blocked as a whole blocks the run, outcomes: { items: blocked }, ending: blocked }
  - { name: a failed review fails the run, outcomes: { review: fail }, ending: failed }
  - { name: a blocked review blocks the run, outcomes: { review: blocked }, ending: blocked }
  - { name: it needs permission to commit, config: { autonomy: { commit: false } }, path: [], ending: failed }
  - { name: it needs a number above 0, inputs: { parallel: 0 }, path: [], ending: failed }
