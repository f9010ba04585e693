"""Categories as numbers, or as other categories."""
