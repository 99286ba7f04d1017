defaults:
  item: { thread: t1, topic: comment 8 }
  inputs: { id: "4", round: 3 }

cases:
  - { name: the reply goes to the thread, prompts: { reply: ["thread: t1", round 3 comment 8] } }
  - { name: a reply may fail, outcomes: { reply: fail }, ending: failed }
