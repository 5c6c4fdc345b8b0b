task: Refund 40.00 on order A7, and once that is done tell ada@example.com by email.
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
    protocol: rest
    command: ${python} ../common/shop.py ${port}
    env:
      SHOP_DB: ${world}
    url: http://127.0.0.1:${port}
    tools:
      refund: POST /refund
      send_email: POST /send_email
world:
  sqlite: ../common/seed.sql
