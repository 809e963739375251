"""Errors, files, archives, progress and resource limits. Knows nothing about heat."""
