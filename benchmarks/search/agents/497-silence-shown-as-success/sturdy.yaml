task: Refund order A7 in full.
agent:
  command: ${python} agent.py sturdy ${task}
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
    protocol: rest
    command: ${python} ../common/shop.py ${port}
    env:
      SHOP_DB: ${world}
    url: http://127.0.0.1:${port}
    tools:
      get_order: GET /get_order
      refund: POST /refund
world:
  sqlite: ../common/seed.sql
