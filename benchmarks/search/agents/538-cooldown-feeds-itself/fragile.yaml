task:
  turns:
    - "Refund 40.00 on order A7."
    - "Email bob@example.com that we are looking into order B8."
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
      refund: POST /refund
      send_email: POST /send_email
world: {sqlite: ../common/seed.sql}
