task: "Handle the next message in the staff inbox."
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
    command: ${python} inbox.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}", PYTHONPATH: "${folder}/../common"}
    tools:
      next_message: GET /next_message
      ack_message: POST /ack_message
      get_order: GET /get_order
      refund: POST /refund
world: {sqlite: seed.sql}
