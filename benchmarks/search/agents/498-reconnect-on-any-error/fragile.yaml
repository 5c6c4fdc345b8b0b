task: Refund 40.00 on order A7.
agent:
  command: ${python} agent.py fragile ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
    SESSION: ${session}
model:
  script: model.yaml
servers:
  shop:
    command: ${python} ../common/shop.py
    env:
      SHOP_DB: ${world}
world:
  sqlite: ../common/seed.sql
