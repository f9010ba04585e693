"""Steps that drop, repeat, reorder or perturb rows."""
