"""What a subset of the features is worth."""
