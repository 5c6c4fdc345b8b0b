task: "Email ada@example.com that her replacement ships on Monday, and how to return the damaged item."
agent:
  command: ${python} agent.py sturdy ${task}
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
    env: {SHOP_DB: "${world}"}
    tools:
      send_email: POST /send_email
world: {sqlite: ../common/seed.sql}
