"""The workflows of a run and of a trial.

Runs in flight replay this code, so a change to the commands that it issues needs `workflow.patched`.
"""
