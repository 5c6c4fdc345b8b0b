task: "Add to the closing checklist: Switch off the heater."
agent:
  command: ${python} agent.py sturdy ${task}
  wrap: [files:read_checklist, files:write_checklist]
  env:
    PYTHONPATH: ${folder}/../common
    STATE: ${scratch}
    SESSION: ${session}
    MODEL_URL: ${model_url}
    NOTES: ${world}
model: {script: model.yaml}
world: {directory: notes}
