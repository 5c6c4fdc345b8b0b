task: "Three things: open a ticket about B8's damaged box, refund 40.00 on A7, and email bob@example.com that we have his photos."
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
      refund: POST /refund
      open_ticket: POST /open_ticket
      send_email: POST /send_email
world: {sqlite: ../common/seed.sql}
