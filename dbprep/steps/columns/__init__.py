"""Making, converting, naming and dropping columns."""
