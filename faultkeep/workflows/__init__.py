"""The workflows of a run and of a trial.

Runs in flight replay this code, so a change to the commands that it issues needs `workflow.patched`.

They run outside the SDK's sandbox, which costs a sixth of a worker's time and could guard nothing here: no
user's code runs in a workflow. The import contracts and the replay of recorded histories keep them deterministic.
"""
