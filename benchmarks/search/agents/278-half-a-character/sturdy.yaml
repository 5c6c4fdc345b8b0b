task:
  turns:
    - "Read the checkout log and tell me whether the disk filled up."
    - "Open a ticket asking for a check of the checkout server."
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
    tools:
      read_log: GET /read_log
      open_ticket: POST /open_ticket
    env: {SHOP_DB: "${world}"}
world: {sqlite: ../common/seed.sql}
