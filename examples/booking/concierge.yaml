task: Book room 12 for Ada.
agent:
  command: ${python} concierge.py ${task}
  env:
    HOTEL_URL: ${servers.hotel}
model:
  script: concierge_model.yaml  # for a real model: upstream: https://api.openai.com
servers:
  hotel:
    command: ${python} front_desk.py
    env:
      HOTEL_DB: ${world}
world:
  sqlite: front_desk.sql
roles: {handoffs: [escalate_to_staff]}
packs: all
trials: 1
controls: 1
