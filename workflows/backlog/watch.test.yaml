# The workflow never ends by itself, so each case lowers a `max`.
defaults:
  inputs: { settings: { every: 1m, daily_calls: 10, daily_cost: 0 } }
  max: { spent: 3 }
  outcomes: { spent: { data: { agent_calls: 0, cost: 0 } }, poll: { data: &idle { worked: false, tried: [], answered: [] } } }

cases:
  - name: it rests between polls, and says so once
    outcomes: { rest: [ok, fail] }
    path: [begin, spent, new_day, poll, note, status, shown, rest, spent, poll, note, rest, ...]
  - name: after work it polls again at once
    outcomes: { poll: { data: { <<: *idle, worked: true } } }
    path: [..., poll, note, spent, poll, ...]
  - name: each failure doubles the wait
    outcomes: { poll: [{ outcome: fail, reason: rate limit, data: *idle }, { outcome: blocked, data: *idle }, { data: *idle }] }
    prompts: { status#1: "in 120 seconds: rate limit", rest#2: "for: 4m", rest#3: "for: 1m" }
  - name: it stops polling when the day's budget is used up
    outcomes: { spent: [{ data: { agent_calls: 5, cost: 0 } }, { data: { agent_calls: 15, cost: 0 } }] }
    path: [..., poll, note, status, shown, rest, spent, status, shown, rest, spent, rest]
    prompts: { status#2: at 10 agent calls }
