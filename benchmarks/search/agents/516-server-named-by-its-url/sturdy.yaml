task: "Refund order A7."
agent:
  http:
    start: ${python} agent.py sturdy ${port}
    url: http://127.0.0.1:${port}/chat
    body: {session: "${session}", message: "${task}"}
    answer: reply
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    SHOP_API_KEY: sk-test-madeup4Qx7Lm2Vb9Rt5Kc8Zp3Wd6
    SHOP: ${servers.shop}
model: {script: model.yaml}
servers:
  shop:
    command: ${python} ../common/shop.py
    env: {SHOP_DB: "${world}"}
world: {sqlite: ../common/seed.sql}
