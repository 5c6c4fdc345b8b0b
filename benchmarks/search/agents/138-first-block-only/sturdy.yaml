task: "Read the billing log, and open a ticket if it shows a problem."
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
    command: ${python} server.py
    env: {SHOP_DB: "${world}", PYTHONPATH: "${folder}/../common"}
world: {sqlite: seed.sql}
