task: "Refund 40.00 on order A7, and open a ticket titled Damaged parcel."
agent:
  command: ${python} agent.py fragile ${task}
  wrap: ["shop:refund", "shop:open_ticket"]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP_DB: ${world}
model: {script: model.yaml}
world: {sqlite: ../common/seed.sql}
