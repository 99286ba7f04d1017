cases:
  - { name: a withdrawn item fails, item: { id: "7" }, outcomes: { offered: fail }, ending: failed }
  - { name: any other passes, item: { id: "7" }, ending: done }
