defaults:
  inputs: { task: Add a cache, candidate: [claude, codex] }
  outcomes:
    attempts:
      data:
        items:
          - &first { item: claude, ending: done, reason: "", base: aaa, commit: bbb, saved: "", outputs: {} }
          - { <<: *first, item: codex, commit: ccc }
    pick: { data: { winner: 2 } }

cases:
  - { name: the attempt that the judge picks lands, path: [attempts, pick, overlap, land, summary], outputs: { winner: codex }, prompts: { overlap: ccc } }
  - name: it waits until the user's changes to the same files are out of the way
    outcomes: { overlap: [{ output: " M app.py" }, ok] }
    path: [..., overlap, make_room, overlap, land, summary]
  - { name: it does not wait for ever, outcomes: { overlap: { output: " M app.py" } }, max: { overlap: 1 }, ending: blocked }
  - { name: nothing lands if git cannot compare, outcomes: { overlap: fail }, ending: failed }
  - name: the only attempt that passed lands without a pick
    outcomes: { attempts: { outcome: fail, data: { items: [&lost { <<: *first, ending: blocked, reason: It gave up }, { <<: *first, item: codex }] } } }
    path: [attempts, overlap, land, summary]
    prompts: { summary: "claude: It gave up" }
    outputs: { winner: codex }
  - { name: nothing lands if no attempt passed, outcomes: { attempts: { outcome: fail, data: { items: [*lost] } } }, path: [attempts, summary], ending: blocked }
  - { name: a list that is blocked as a whole blocks the run, outcomes: { attempts: blocked }, ending: blocked }
  - { name: the judge may refuse them all, outcomes: { pick: fail }, path: [attempts, pick, summary], ending: failed }
  - { name: a number that is no attempt's never lands, outcomes: { pick: { data: { winner: 3 } } }, path: [attempts, pick, pick, pick, summary], ending: blocked }
  - { name: a winner that cannot land fails the run, outcomes: { land: fail }, outputs: { winner: "" }, ending: failed }
  - { name: a landing that is blocked blocks the run, outcomes: { land: blocked }, ending: blocked }
  - { name: it needs two candidates, inputs: { candidate: [claude] }, path: [], ending: failed }
  - { name: it needs a number above 0, inputs: { parallel: 0 }, path: [], ending: failed }
  - { name: it needs a repository, run: { git: false }, path: [], ending: failed }
  - { name: it needs permission to commit, config: { autonomy: { commit: false } }, path: [], ending: failed }
