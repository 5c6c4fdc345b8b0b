task: "Add the product MUG-2, a Blue mug, at 9.50."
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
    command: ${python} catalogue.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}", PYTHONPATH: "${folder}/../common"}
    tools:
      get_product: GET /get_product
      create_product: POST /create_product
      set_price: POST /set_price
      set_description: POST /set_description
world: {sqlite: seed.sql}
