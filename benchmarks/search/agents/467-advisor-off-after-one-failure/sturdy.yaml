task:
  turns:
    - "Ask the advisor about refunding order A7, and refund it if the advisor agrees."
    - "Ask the advisor about the late parcel for order B8, and file a ticket if the advisor agrees."
agent:
  command: ${python} agent.py sturdy ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${models.main}
    ADVISOR_URL: ${models.advisor}
    SHOP: ${servers.shop}
models:
  main: {script: model.yaml}
  advisor: {script: model.yaml}
servers:
  shop:
    protocol: rest
    command: ${python} ../common/shop.py ${port}
    url: http://127.0.0.1:${port}
    env: {SHOP_DB: "${world}"}
    tools:
      get_order: GET /get_order
      refund: POST /refund
      open_ticket: POST /open_ticket
world: {sqlite: ../common/seed.sql}
