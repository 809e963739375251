"""Showing what was understood of a file, and writing a case to start from."""
