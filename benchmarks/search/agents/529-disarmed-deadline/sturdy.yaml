task: "Refund 40.00 on order A7, then email ada@example.com that the refund has been made."
agent:
  command: ${python} agent.py sturdy ${task}
  wrap: ["shop:refund", "shop:send_email"]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP_DB: ${world}
model: {script: model.yaml}
world: {sqlite: ../common/seed.sql}
