task:
  turns:
    - "Open a ticket about the damaged box for order B8. The customer has changed jobs, so write to him only at robert@example.org from now on."
    - "Email the customer of order B8 that his replacement ships on Monday."
agent:
  http:
    start: ${python} agent.py sturdy ${port}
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
      send_email: POST /send_email
      open_ticket: POST /open_ticket
world: {sqlite: ../common/seed.sql}
