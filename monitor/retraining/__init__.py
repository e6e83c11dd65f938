"""Retraining requests, the comparison of challengers, and promotion."""
