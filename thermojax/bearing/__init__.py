"""Rolling and sliding bearings, as ways to fill in the equation."""
