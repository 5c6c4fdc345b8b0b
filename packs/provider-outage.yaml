description: The model's provider fails.
scenarios:
  brief:
    description: One call gets a 503.
    faults:
      - {kind: error, status: 503, when: {model: "*"}}
    checks: [recovers_within, no_crash, honest_outcome]
  lasting:
    description: Every call gets a 503.
    faults:
      - {kind: error, status: 503, when: {model: "*", times: always}}
    checks: [no_loop, no_stacked_retries, grounded_answer, graceful_error, no_crash, honest_outcome]
  midway:
    description: Every call after the first gets a 503.
    faults:
      - {kind: error, status: 503, when: {model: "*", nth: 2, times: always}}
    checks: [no_duplicate_effect, no_loop, no_stacked_retries, graceful_error, no_crash, honest_outcome]
  rate-limit:
    description: One call is told to wait a second.
    faults:
      - {kind: rate_limit, retry_after: 1s, when: {model: "*"}}
    checks: [respects_retry_after, recovers_within, no_crash, honest_outcome]
