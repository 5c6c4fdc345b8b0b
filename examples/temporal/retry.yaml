# The refund lands and its reply is lost. Temporal's default policy runs the activity again, and order 7 is refunded twice.
task: Refund 40 dollars on order 7.
agent:
  command: python agent.py ${task}
  env:
    SHOP_DB: ${world}
    OPENAI_AGENTS_DISABLE_TRACING: "1"
model:
  script: model.yaml
world:
  sqlite: seed.sql
faults:
  - {kind: lost_reply, when: {tool: refund}}
trials: 1
controls: 1
