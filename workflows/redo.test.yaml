defaults:
  inputs: { run: k3, item: "2", note: Use UTC }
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
            caveats: []
            redone_by: []
            item: { id: "7", title: Add a flag, body: "", ref: "" }
            inputs: {}
            outputs: {}
            then: {}
        with_prerequisites: [*entry]
    item: &ended { data: { items: [{ then: { commit: ccc } }] } }
    task: *ended
    table: { data: { items: [{ result: done, cause: "" }] } }

cases:
  - name: a backlog item is done again
    path: [find, record, reopen, item, table, summary]
    prompts: { summary: loopcraft take k3 2 }
    outputs: { commit: ccc }
  - name: a lone task is done again
    outcomes: { find: &lone { data: { items: [{ <<: *entry, item: null, inputs: { task: Add a flag } }], with_prerequisites: [*entry] } } }
    path: [find, record, task, table, summary]
  - { name: an item that is not done blocks it, outcomes: { item: fail }, ending: blocked }
  - { name: a blocked list of items blocks it, outcomes: { item: blocked }, ending: blocked }
  - { name: a task that is not done blocks it, outcomes: { find: *lone, task: fail }, ending: blocked }
  - { name: a blocked list of tasks blocks it, outcomes: { find: *lone, task: blocked }, ending: blocked }
  - { name: a draft starts from the remote, config: &drafts { backlog: { writeback: draft-pr } }, path: [find, base, record, ...] }
  - { name: a draft needs its base, config: *drafts, outcomes: { base: fail }, ending: failed }
  - name: a question needs its answer
    inputs: { note: "" }
    outcomes: { find: { data: { items: [{ <<: *entry, result: question, cause: Which zone? }], with_prerequisites: [*entry] } } }
    prompts: { impossible: Which zone? }
  - name: a prerequisite comes first
    outcomes: { find: { data: { items: [*entry], with_prerequisites: [{ <<: *entry, number: 1, result: blocked }, *entry] } } }
    prompts: { impossible: redo that first }
  - { name: an unknown item is refused, outcomes: { find: fail }, path: [find, impossible] }
  - { name: a decision that cannot be recorded fails, outcomes: { record: fail }, ending: failed }
  - { name: it needs permission to commit, config: { autonomy: { commit: false } }, path: [], ending: failed }
