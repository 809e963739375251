"""Abaqus input files, in Abaqus's and CalculiX's dialects."""
