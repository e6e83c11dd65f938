"""Reads a reference or a run, in parts, into counts, a sample and a snapshot. It knows nothing of the store."""
