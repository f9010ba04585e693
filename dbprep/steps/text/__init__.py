"""Steps that turn text into numbers."""
