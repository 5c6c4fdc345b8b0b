task:
  turns:
    - "Ada has a dog called Rex."
    - "Ada prefers email to phone calls."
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
    NOTES: ${world}
model: {script: model.yaml}
world: {directory: ../common/notes}
