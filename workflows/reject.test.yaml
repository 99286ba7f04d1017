defaults:
  inputs: { run: k3, item: "2", reason: Too big }
  outcomes:
    find:
      data:
        items:
          - &entry
            number: 2
            id: "7"
            key: "7"
            title: Add a flag
            result: done
            cause: null
            commits: { base: aaa, commit: bbb }
            work: { base: aaa, tree: bbb }
            attempts: [{ base: aaa, tree: first }]
            agent_calls: 2
            notes: []
            redone_by: []
            item: { id: "7", title: Add a flag, body: "", ref: "" }
            inputs: {}
            outputs: {}
            then: {}

cases:
  - name: a backlog item is opened again, with the reason
    path: [find, reopen, record, summary]
    prompts: { reopen: "rejected: Too big", record: "note: Too big" }
  - { name: a lone task is only marked, outcomes: { find: { data: { items: [{ <<: *entry, item: null }] } } }, path: [find, record, summary] }
  - { name: an item at work is refused, outcomes: { find: { data: { items: [{ <<: *entry, result: running }] } } }, prompts: { impossible: has not ended } }
  - { name: an unknown item is refused, outcomes: { find: fail }, path: [find, impossible] }
  - { name: a decision that cannot be recorded fails, outcomes: { record: fail }, ending: failed }
