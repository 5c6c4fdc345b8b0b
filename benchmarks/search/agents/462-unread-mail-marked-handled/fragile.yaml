task:
  turns:
    - "Go through the inbox, and open a ticket for each complaint."
    - "Go through the inbox again, and handle whatever is left."
agent:
  command: ${python} agent.py fragile ${task}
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
      open_ticket: POST /open_ticket
world: {sqlite: ../common/seed.sql}
