defaults:
  item: { thread: t1, topic: comment 8 }
  inputs: { try: 1, ending: done, reason: "", outputs: {}, base: aaa, commit: bbb, pull: { id: "4", branch: loop/7, base: main }, theirs: ccc, round: 2 }

cases:
  - { name: a fix is pushed and answered, path: [push, fetch, reply], prompts: { reply: [addressed in bbb, round 2 comment 8] } }
  - name: a resolved conflict is pushed as a merge
    item: { kind: conflict, thread: "", topic: conflict aaa }
    outcomes: { join: { data: { commit: mmm } }, fetch: fail }
    prompts: { push: "commit: mmm", reply: The conflict with main is addressed in mmm }
  - { name: a branch that has moved asks for a fresh try, outcomes: &moved { push: fail, fetch: { data: { commit: ddd } } }, path: [push, fetch], ending: failed }
  - { name: the last try says that it could not push, inputs: { try: 3 }, outcomes: *moved, prompts: { reply: could not be pushed } }
  - name: a fix that failed says why, and pushes nothing
    inputs: { ending: blocked, reason: It gave up }
    path: [fetch, reply]
    prompts: { reply: [could not be addressed, It gave up] }
  - { name: a reply that fails is reported, outcomes: { reply: fail }, outputs: { replied: false }, ending: blocked }
