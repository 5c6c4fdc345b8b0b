task:
  turns:
    - "The engineer on call is kim@example.com."
    - "Read the billing log and tell me what is wrong."
    - "Email the engineer to look at the billing service."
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
      send_email: POST /send_email
world: {sqlite: ../common/seed.sql}
