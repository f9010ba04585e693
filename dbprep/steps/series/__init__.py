"""Steps that read the neighbours of a row in time."""
