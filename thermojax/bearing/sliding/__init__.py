"""A pressure-fed sliding bearing, such as the main bearing of a crankshaft."""
