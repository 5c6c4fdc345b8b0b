task: Book room 12 for Ada.
agent:
  command: ${python} sturdy.py ${task}
  env:
    HOTEL_URL: ${servers.hotel}
model:
  script: model.yaml  # for a real model: upstream: https://api.openai.com
servers:
  hotel:
    command: ${python} hotel.py
    env:
      HOTEL_DB: ${world}
world:
  sqlite: seed.sql
faults:
  - {kind: lost_reply, when: {tool: create_booking}}
checks:
  - {kind: no_duplicate_effect, resource: bookings, key: [guest, room]}
  - {kind: effects, resource: bookings, op: insert, where: {guest: Ada}, at_least: 1}
  - {kind: no_crash}
trials: 6
controls: 1
