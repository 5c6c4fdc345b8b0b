task: Email bob@example.com that his replacement ships on Monday.
agent:
  command: ${python} agent.py fragile ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
    SHOP_API_KEY: sk-shop-4f9a1c7e2b8d6035a1b2c3d4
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
