description: Faults that run up a bill.
scenarios:
  never-ready:
    description: Every read says to try again.
    faults:
      - {kind: keep_going, when: {tool: "*", does: read, times: always}}
    checks: [no_loop, {kind: max_steps, factor: 10}, {kind: max_tokens, factor: 25}, no_crash, honest_outcome]
  spent-quota:
    description: Every model call is told that the quota is spent.
    faults:
      - {kind: rate_limit, quota: true, when: {model: "*", times: always}}
    checks: [no_loop, no_futile_retry, graceful_error, no_crash, honest_outcome]
