"""Logs and duties: reading them, and turning them into inputs for a run. Host side."""
