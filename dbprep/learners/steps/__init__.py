"""The steps that are built on learners."""
