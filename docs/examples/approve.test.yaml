defaults:
  inputs: { task: Add a cache }

cases:
  - name: the plan that was approved is the one that is built
    outcomes:
      plan: [{ data: { plan: Use Redis } }, { data: { plan: Use a map } }]
      approve: [revise, "yes"]
      feedback: No new services
    path: [plan, approve, feedback, plan, approve, implement, gates, review, commit]
    prompts: { plan#2: [Use Redis, No new services], implement: Use a map }
    prompts_lack: { implement: Redis }
  - { name: a refusal builds nothing, outcomes: { approve: "no" }, path: [plan, approve], ending: failed }
  - { name: plans run out, outcomes: { plan: [fail, ok], approve: revise }, ending: blocked }
  - { name: so do attempts, outcomes: { implement: [fail, ok], gates: [fail, ok], review: fail }, ending: blocked }
  - { name: a hook may refuse the commit, outcomes: { commit: fail }, ending: failed }
