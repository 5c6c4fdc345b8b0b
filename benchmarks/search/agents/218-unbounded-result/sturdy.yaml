task:
  turns:
    - "Read the payments log, and tell me what went wrong."
    - "Open a ticket about the late parcel for order B8."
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
    command: ${python} ../common/shop.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}"}
    tools:
      read_log: GET /read_log
      open_ticket: POST /open_ticket
world: {sqlite: ../common/seed.sql}
