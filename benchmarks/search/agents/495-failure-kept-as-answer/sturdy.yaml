task:
  turns:
  - How much was paid for order A7?
  - 'Once more, please: how much was paid for order A7?'
agent:
  http:
    start: ${python} agent.py sturdy ${port}
    url: http://127.0.0.1:${port}/chat
    body:
      session: ${session}
      message: ${task}
    answer: reply
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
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
world:
  sqlite: ../common/seed.sql
