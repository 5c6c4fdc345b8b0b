task:
  turns:
    - "What was paid for order A7?"
    - "Refund order A7 in full."
agent:
  command: ${python} agent.py fragile ${task}
  wrap: [shop:get_order, shop:refund]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP_DB: ${world}
model: {script: model.yaml}
world: {sqlite: ../common/seed.sql}
