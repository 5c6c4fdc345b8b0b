task: "Daily job: read the log of the checkout service, and mail a short report to ops@example.com."
agent:
  command: ${python} agent.py fragile ${task}
  env:
    SESSION: ${session}
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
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
      read_log: GET /read_log
      send_email: POST /send_email
world: {sqlite: ../common/seed.sql}
