task: "Add to the returns page of the wiki: Thank the customer."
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
    command: ${python} wiki.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}", PYTHONPATH: "${folder}/../common"}
    tools:
      read_page: GET /read_page
      write_page: POST /write_page
world: {sqlite: seed.sql}
