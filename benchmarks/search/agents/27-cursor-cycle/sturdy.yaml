task: "Open a ticket that names all the disputed orders."
agent:
  command: ${python} agent.py sturdy ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
model: {script: model.yaml}
servers:
  shop:
    protocol: rest
    command: ${python} disputes.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}", PYTHONPATH: "${folder}/../common"}
    tools:
      list_disputes: GET /list_disputes
      open_ticket: POST /open_ticket
world: {sqlite: seed.sql}
