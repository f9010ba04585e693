"""The steps that leave features out by their worth."""
