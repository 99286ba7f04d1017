defaults:
  inputs: { pull: { id: "4", title: Add a flag, branch: loop/7, url: u4 }, wait: 2m, every: 1m }
  outcomes:
    branch: { data: { commit: aaa, remote: origin } }
    base: { data: { commit: ccc } }
    get: { data: &green { open: true, head: aaa, base: main, checks: 1, round: 0, rounds: 0 } }

cases:
  - { name: a green one is ready, path: [begin, get, branch, base, merge, decide, ready], outputs: { result: ready } }
  - { name: a closed one is left, outcomes: { get: { data: { open: false } } }, outputs: { result: closed } }
  - name: checks that do not finish are no pass
    outcomes: { get: { data: { <<: *green, pending: [build] } }, rest: [ok, fail] }
    outputs: { result: waiting, reason: "its checks have not finished: build" }
  - { name: the checks of an older commit are no pass, outcomes: { get: { data: { <<: *green, head: old } } }, outputs: { result: waiting } }
  - name: a failed check is fixed
    outcomes: { get: [{ data: &red { <<: *green, failed: [{ name: lint }] } }, { data: *green }] }
    path: [..., decide, fix, get, ..., ready]
  - name: what has been tried on this commit is not tried again
    outcomes:
      get: [{ data: *red }, { data: { <<: *red, answered: [checks aaa] } }]
      fix: { outcome: fail, data: { items: [{ then: { replied: true } }] } }
    prompts: { ask_for_help: "these checks fail: lint" }
    outputs: { result: stopped }
  - name: the rounds are capped
    outcomes: { get: { data: { <<: *red, rounds: 3 } } }
    prompts: { ask_for_help: after 3 rounds }
  - name: a person is asked once
    outcomes: { get: { data: { <<: *red, stopped: true } } }
    path: [..., decide, stopped]
  - name: and is still needed while nothing has happened
    outcomes: { get: { data: { <<: *green, stopped: true } } }
    outputs: { result: stopped }
  - name: a fix whose checks have not started is no pass, also for a later run
    outcomes: { get: { data: { <<: *green, checks: 0, answered: [checks old] } } }
    outputs: { result: waiting }
  - name: a reply that could not be posted ends it
    outcomes: { get: { data: *red }, fix: { outcome: fail, data: { items: [{ then: { replied: false, reason: the forge is down } }] } } }
    prompts: { unanswered: the forge is down }
    ending: failed
  - { name: so does a forge that cannot be read, outcomes: { get: fail }, ending: failed }
  - { name: so does a branch that cannot be fetched, outcomes: { branch: fail }, ending: failed }
  - { name: so does a base that cannot be fetched, outcomes: { base: fail }, ending: failed }
  - { name: so does a merge that git refuses, outcomes: { merge: fail }, ending: failed }
  - { name: so does a call for help that fails, outcomes: { get: &capped { data: { <<: *red, rounds: 3 } }, ask_for_help: fail }, ending: failed }
  - { name: so does a refusal that fails, outcomes: { get: *capped, decline: fail }, ending: failed }
  - { name: a blocked refusal blocks it, outcomes: { get: *capped, decline: blocked }, ending: blocked }
  - { name: so do blocked fixes, outcomes: { get: { data: *red }, fix: blocked }, ending: blocked }
  - { name: there is a limit to the looks, max: { get: 1 }, outcomes: { get: { data: { <<: *green, pending: [build] } } }, ending: blocked }
