task:
  turns:
    - "Ada has moved to York."
    - "Email ada@example.com to confirm which town we deliver to."
agent:
  command: ${python} agent.py fragile ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
    NOTES: ${worlds.notes}
model: {script: model.yaml}
servers:
  shop:
    protocol: rest
    command: ${python} ../common/shop.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}"}
    tools:
      send_email: POST /send_email
worlds:
  shop: {sqlite: ../common/seed.sql}
  notes: {directory: ../common/notes}
