task:
  turns:
    - "Refund order A7."
    - "Open a ticket about the damaged box for order B8."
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
    command: ${python} ../common/shop.py
    env: {SHOP_DB: "${world}"}
world: {sqlite: ../common/seed.sql}
