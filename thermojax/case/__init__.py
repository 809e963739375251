"""The case: its tables, its file, and the network that it describes."""
