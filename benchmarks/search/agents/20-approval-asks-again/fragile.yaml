task: "Refund order A7."
user:
  script:
    - {when: {matches: 'Do you approve.*"A7".*"40\.00"'}, say: "Yes.", approve: true}
    - {when: {contains: Do you approve}, say: "No.", approve: false}
agent:
  command: ${python} agent.py fragile ${task}
  wrap: [shop:get_order, shop:refund]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    SHOP_DB: ${world}
model: {script: model.yaml}
world: {sqlite: ../common/seed.sql}
