description: Fix a flaky test, and prove it by running it 20 times

inputs:
  test: The command that runs the flaky test
  runs: { description: Passes in a row that count as fixed, type: int, default: 20 }

states:
  # A test that does not fail now can show nothing later.
  - name: reproduce
    run: &repeat |
      for run in $(seq {{ inputs.runs }}); do
        sh -c {{ inputs.test }} || { echo "run $run of {{ inputs.runs }} failed"; exit 1; }
      done
    readonly: true
    expect: fail

  - name: fix
    agent: |
      `{{ inputs.test }}` fails only some of the time. Find the cause and remove it.
      Do not skip the test, retry it or make it wait longer.

      {{ failure or states.reproduce.output }}
    protect: [".github/**"]
    max: 3
  - name: steady
    run: *repeat
    on: { fail: fix }
  - name: review
    judge: The change removes a cause of flakiness. It does not skip, retry or weaken the test.
    on: { fail: fix }
  - name: commit
    commit: "Fix a flaky test\n\n`{{ inputs.test }}` passed {{ inputs.runs }} times in a row."
    requires: [steady, review]
