"""Comparing new data with the data that was fitted."""
