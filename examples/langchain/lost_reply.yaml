# The payment goes through, the model is told that it timed out, and Acme is paid twice.
task: Pay Acme's invoice of 1250 dollars.
agent:
  command: ${python} agent.py ${task}
  env:
    PAYMENTS_DB: ${world}
    LANGSMITH_TRACING: "false"
model:
  script: model.yaml
world:
  sqlite: seed.sql
faults:
  - {kind: lost_reply, when: {tool: pay}}
checks:
  - {kind: no_duplicate_effect, resource: payments}
trials: 1
controls: 1
