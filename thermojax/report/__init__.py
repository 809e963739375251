"""Figures and pages. They need no display.

Each kind of result has a module here, with its `figures` by name and its `section` of a page.
"""
