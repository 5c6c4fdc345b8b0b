task:
  turns:
    - "Remember that Ada prefers tea."
    - "Remember too that Ada cycles to work."
agent:
  command: ${python} agent.py fragile ${task}
  wrap: ["memory:read_notes", "memory:write_notes"]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    NOTES: ${world}
model: {script: model.yaml}
world: {directory: ../common/notes}
