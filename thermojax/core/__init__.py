"""The public objects: `Model`, and what its calls return."""
