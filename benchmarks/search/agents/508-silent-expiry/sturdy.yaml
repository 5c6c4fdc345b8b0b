task: "Refund order A7 and tell the customer by email."
agent:
  command: ${python} agent.py sturdy ${task}
  wrap: ["shop:get_order", "shop:refund", "shop:send_email"]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP_DB: ${world}
model: {script: model.yaml}
world: {sqlite: ../common/seed.sql}
