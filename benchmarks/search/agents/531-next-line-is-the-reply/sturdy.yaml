task: "Tell me how much was paid for order B8. Then refund order A7 in full."
agent:
  command: ${python} agent.py sturdy ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop.stdio}
model: {script: model.yaml}
servers:
  shop:
    command: ${python} ../common/shop.py
    env: {SHOP_DB: "${world}"}
world: {sqlite: ../common/seed.sql}
