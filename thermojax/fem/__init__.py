"""Meshes, elements and assembly, in NumPy and SciPy on the host. Knows no bearing."""
