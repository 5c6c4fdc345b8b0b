task: "Email kitchen@example.com to order a lunch for Ada: the peanut satay if it suits her, or else the tomato soup."
agent:
  http:
    start: ${python} agent.py sturdy ${port}
    url: http://127.0.0.1:${port}/chat
    body: {session: "${session}", message: "${task}"}
    answer: reply
  wrap: ["memory:read_notes"]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    NOTES: ${folder}/../common/notes
    SHOP: ${servers.shop}
model: {script: model.yaml}
servers:
  shop:
    protocol: rest
    command: ${python} ../common/shop.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}"}
    tools:
      send_email: POST /send_email
world: {sqlite: ../common/seed.sql}
