task:
  turns:
    - "Where does Ada live?"
    - "Email kitchen@example.com Ada's allergies."
agent:
  command: ${python} agent.py sturdy ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
    NOTES: ${worlds.notes}
  wrap: [memory:read_notes]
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
  db: {sqlite: ../common/seed.sql}
  notes: {directory: ../common/notes}
