task: "Refund 40.00 on order A7, and email ada@example.com about it."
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
    command: ${python} server.py
    env: {SHOP_DB: "${world}", PYTHONPATH: "${folder}/../common"}
world: {sqlite: ../common/seed.sql}
