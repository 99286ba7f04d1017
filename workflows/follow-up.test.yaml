defaults:
  config: { pull_request: { command: ./forge } }
  outcomes:
    list: { data: { pulls: [{ id: "4", title: Add a flag, url: u4 }, { id: "5", title: Add another, url: u5 }] } }
    pull: { data: { result: ready, reason: its checks pass } }

cases:
  - name: each pull request gets a turn with no wait, and then one with a wait
    prompts: { summary: ["✓ u4 Add a flag: its checks pass", ✓ u5], pull#2: "wait: 0s", pull#3: "wait: 1h" }
    ending: done
  - { name: one is named by its address, inputs: { pr: "https://host.invalid/pulls/5" }, prompts: { summary: u5 }, prompts_lack: { summary: u4 } }
  - { name: one that is not ours is refused, inputs: { pr: "9" }, path: [begin, list, unknown], ending: failed }
  - { name: none is open, outcomes: { list: { data: { pulls: [] } } }, prompts: { summary: No pull request }, ending: done }
  - { name: a poll that finds none shows nothing, inputs: { wait: 0s }, outcomes: { list: { data: { pulls: [] } } }, path: [begin, list], ending: done }
  - name: one that needs a person blocks the run
    inputs: { wait: 0s }
    outcomes: { pull: [{ data: { result: stopped, reason: it conflicts } }, { data: { result: ready, reason: fine } }] }
    prompts: { summary: ["✗ u4 Add a flag: it conflicts", ✓ u5] }
    ending: blocked
  - name: one that cannot be read fails the run, after the others
    inputs: { wait: 0s }
    outcomes: { pull: [{ outcome: fail, reason: the forge is down }, blocked] }
    prompts: { unreadable: the forge is down }
    ending: failed
  - { name: a list that cannot be read is no empty list, outcomes: { list: fail }, ending: failed }
  - { name: there is a limit to the pull requests, max: { next: 1 }, ending: blocked }
