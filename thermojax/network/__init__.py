"""Heat paths on a mesh's regions, and the equation that they fill in. Knows no bearing."""
