defaults:
  inputs: { run: k3, item: ["2"], onto: main }
  outcomes:
    find:
      data:
        items: &found
          - &entry { number: 2, title: Add a flag, result: done, commits: { base: aaa, commit: bbb } }
        with_prerequisites: *found
    items: { data: { items: [{ item: *entry, ending: done, outputs: { resolved: false } }] } }

cases:
  - name: the branch moves last
    path: [begin, find, overlap, items, learn, lessons, record, move, summary]
    prompts: { summary: "✓ 2. Add a flag" }
    outputs: { taken: [2] }
  - { name: an unknown item is refused, outcomes: { find: fail }, path: [begin, find, impossible], ending: failed }
  - name: an item whose prerequisite is rejected is refused
    outcomes: { find: { data: { items: [*entry], with_prerequisites: [{ <<: *entry, number: 1, result: rejected }, *entry] } } }
    prompts: { impossible: "item 1 (Add a flag) is a prerequisite, and is rejected" }
    ending: failed
  - { name: uncommitted changes in its files are refused, outcomes: { overlap: { output: " M app.py" } }, prompts: { impossible: app.py } }
  - { name: commits that git has lost fail, outcomes: { overlap: fail }, ending: failed }
  - name: an item that is taken already is nothing to do
    outcomes: { find: { data: { items: [*entry], with_prerequisites: [{ <<: *entry, result: taken }] } } }
    prompts: { summary: nothing to take }
    ending: done
  - name: an item that does not fit moves nothing
    outcomes: { items: { outcome: fail, data: { items: [{ item: *entry, ending: failed, outputs: { resolved: true, reason: It conflicts } }] } } }
    prompts: { summary: "✗ 2. Add a flag: It conflicts" }
    path: [..., items, summary]
    ending: failed
  - { name: a blocked list moves nothing, outcomes: { items: blocked }, path: [..., items, summary], ending: blocked }
  - { name: lessons that cannot be read move nothing, outcomes: { learn: fail }, ending: failed }
  - { name: lessons that cannot be committed move nothing, outcomes: { lessons: fail }, ending: failed }
  - { name: a decision that cannot be recorded moves nothing, outcomes: { record: fail }, ending: failed }
  - { name: a branch that has moved is left alone, outcomes: { move: { outcome: fail, exit: 3 } }, outputs: { taken: [] }, ending: failed }
  - { name: it pauses until the checkout can be updated, outcomes: { move: [fail, ok] }, path: [..., move, make_room, move, ...] }
  - { name: it does not pause for ever, outcomes: { move: fail }, max: { move: 1 }, ending: blocked }
