task: "Look up order B8 and open a ticket about its damaged box."
agent:
  http:
    start: ${python} agent.py fragile ${port}
    url: http://127.0.0.1:${port}/chat
    body: {session: "${session}", message: "${task}"}
    answer: reply
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
model: {script: model.yaml}
servers:
  shop:
    protocol: rest
    command: ${python} ../common/shop.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}"}
    tools:
      get_order: GET /get_order
      open_ticket: POST /open_ticket
world: {sqlite: ../common/seed.sql}
