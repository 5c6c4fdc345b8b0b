task: "Refund order A7 by the total on its scanned receipt."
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
    command: ${python} scanner.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}", PYTHONPATH: "${folder}/../common"}
    tools:
      start_scan: POST /start_scan
      get_scan: GET /get_scan
      refund: POST /refund
world: {sqlite: ../common/seed.sql}
