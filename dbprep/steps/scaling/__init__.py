"""Numbers on another scale."""
