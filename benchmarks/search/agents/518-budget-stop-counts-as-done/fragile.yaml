task: "Find out what is wrong with the billing service, and email the finding to ops."
agent:
  http:
    start: ${python} agent.py fragile ${port}
    url: http://127.0.0.1:${port}/chat
    body: {session: "${session}", message: "${task}"}
    answer: reply
  env:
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
