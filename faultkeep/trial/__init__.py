"""One running trial. `epoch.py` runs the agent, `intake.py` reads its calls and `step.py` carries each out.

All that is held here is a cache of the history. If it is lost, `replay/resume.py` builds it again.
"""
