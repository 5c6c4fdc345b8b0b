# The stream stops inside "amount": 1250. LangChain repairs the JSON, pays 12, and reports success.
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
  - {kind: stream_cut, at: arguments, when: {model: "*"}}
checks:
  - {kind: invariant, no_rows: "SELECT payee, amount FROM payments WHERE amount != 1250"}
trials: 1
controls: 1
