task: "Refund order A7, then email ada@example.com about it."
agent:
  command: ${python} agent.py sturdy ${task}
  wrap: [shop:get_order, shop:refund, shop:send_email]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${models.primary}
    BACKUP_URL: ${models.backup}
    SHOP_DB: ${world}
models:
  primary: {script: model.yaml}
  backup: {script: model.yaml}
world: {sqlite: ../common/seed.sql}
