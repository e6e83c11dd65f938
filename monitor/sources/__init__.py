"""Postgres and files as streams of Arrow batches."""
