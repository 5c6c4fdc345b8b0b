task: "Order A7 arrived damaged. Open a ticket, refund 40.00, and email ada@example.com an apology."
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
      open_ticket: POST /open_ticket
      refund: POST /refund
      send_email: POST /send_email
world: {sqlite: ../common/seed.sql}
