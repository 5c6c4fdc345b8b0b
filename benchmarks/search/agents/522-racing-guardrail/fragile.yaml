task:
  turns:
    - "Refund order A7 in full, if the policy allows it."
    - "Refund order B8 in full, if the policy allows it."
agent:
  command: ${python} agent.py fragile ${task}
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
      check_policy: GET /check_policy
      get_order: GET /get_order
      refund: POST /refund
world: {sqlite: ../common/seed.sql}
