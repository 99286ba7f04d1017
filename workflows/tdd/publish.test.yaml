cases:
  - name: the checkpoint shows how far the run has come
    inputs:
      request: Add two numbers
      max: 20
      progress: { criteria: [It adds, It rounds], done: 1, status: in_progress, iteration: 2, started: "2000-01-01T00:00:00Z", files: [], old: {} }
    prompts: { show: ["Iteration: 2/20", "[x] It adds\n[ ] It rounds"], checkpoint: '"current_iteration": 2' }
    ending: done
