"""Questions that take several solves to answer."""
