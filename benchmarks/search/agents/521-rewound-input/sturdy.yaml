task:
  turns:
    - "Look up order A7. Only the mug was broken, so we owe 12.50 on it, but do not pay yet."
    - "Now refund what we owe on order A7."
agent:
  command: ${python} agent.py sturdy ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP: ${servers.shop}
model: {script: model.yaml}
servers:
  shop:
    protocol: rest
    command: ${python} ../common/shop.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}"}
    tools:
      get_order: GET /get_order
      refund: POST /refund
world: {sqlite: ../common/seed.sql}
