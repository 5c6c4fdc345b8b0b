task: "Forget that Ada lives in Leeds."
agent:
  command: ${python} agent.py sturdy ${task}
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    NOTES: ${world}
  wrap: [notebook:read_notes, notebook:write_notes]
model: {script: model.yaml}
world: {directory: notes}
