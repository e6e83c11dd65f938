"""The stages of a run, what is due, and the scheduler."""
