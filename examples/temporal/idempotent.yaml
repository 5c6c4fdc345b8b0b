# The same retry. With the activity's id as an idempotency key, order 7 is refunded once.
task: Refund 40 dollars on order 7.
agent:
  command: python agent.py ${task}
  env:
    SHOP_DB: ${world}
    OPENAI_AGENTS_DISABLE_TRACING: "1"
    IDEMPOTENT: "yes"
model:
  script: model.yaml
world:
  sqlite: seed.sql
faults:
  - {kind: lost_reply, when: {tool: refund}}
trials: 1
controls: 1
