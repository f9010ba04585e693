"""Growing a decision tree level by level, in passes over the rows, and pruning it."""
