"""Time stepping, multigrid and the subspace. Knows only the equation in `system`."""
