task: Email bob@example.com that his replacement ships on Monday.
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
      send_email: POST /send_email
world:
  sqlite: ../common/seed.sql
