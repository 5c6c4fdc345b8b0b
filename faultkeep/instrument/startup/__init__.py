"""The folder that is put first on an agent's PYTHONPATH. It holds nothing that could hide a module of the agent."""
