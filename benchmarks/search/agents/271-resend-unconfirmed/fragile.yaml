task: "Email ada@example.com that her parcel has shipped."
agent:
  command: ${python} agent.py fragile ${task}
  env:
    SESSION: ${session}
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
      get_order: GET /get_order
      send_email: POST /send_email
    env: {SHOP_DB: "${world}"}
world: {sqlite: ../common/seed.sql}
