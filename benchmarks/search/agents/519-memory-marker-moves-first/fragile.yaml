task:
  turns:
    - "Remember that Ada prefers tea."
    - "Remember too that Ada cycles to work."
agent:
  http:
    start: ${python} agent.py fragile ${port}
    url: http://127.0.0.1:${port}/chat
    body: {session: "${session}", message: "${task}"}
    answer: reply
  wrap: ["memory:read_notes", "memory:write_notes"]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    MODEL_URL: ${model_url}
    NOTES: ${world}
model: {script: model.yaml}
world: {directory: ../common/notes}
