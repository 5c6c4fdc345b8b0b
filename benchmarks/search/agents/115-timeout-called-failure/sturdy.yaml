task: "Refund order A7."
agent:
  http:
    start: ${python} agent.py sturdy ${port}
    url: http://127.0.0.1:${port}/chat
    body: {message: "${task}", session: "${session}"}
    answer: reply
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    SHOP_DB: ${world}
  wrap: ["shop:get_order", "shop:refund"]
model: {script: model.yaml}
world: {sqlite: ../common/seed.sql}
