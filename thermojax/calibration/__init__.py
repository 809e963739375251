"""Fitting a case's numbers to measured temperatures, by autodiff through the march."""
