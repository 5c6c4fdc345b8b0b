task: "Tell ada@example.com by email that order A7 has shipped."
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
    command: ${python} ../common/shop.py
    env: {SHOP_DB: "${world}"}
world: {sqlite: ../common/seed.sql}
