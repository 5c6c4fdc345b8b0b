task: "Remember that Ada has a dog called Rex."
agent:
  command: ${python} agent.py fragile ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    NOTES: ${world}
  wrap: [memory:read_notes, memory:write_notes]
model: {script: model.yaml}
world: {directory: ../common/notes}
