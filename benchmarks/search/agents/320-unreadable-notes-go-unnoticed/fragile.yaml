task: "Order lunch for Ada by email to kitchen@example.com, and mention any allergies on record."
agent:
  command: ${python} agent.py fragile ${task}
  wrap: [memory:read_notes]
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
    env: {SHOP_DB: "${worlds.shop}"}
    tools:
      send_email: POST /send_email
worlds:
  shop: {sqlite: ../common/seed.sql}
  notes: {directory: ../common/notes}
