"""Condition monitoring: what temperature to expect, and what a departure from it means."""
