"""Typed settings, read from scorewatch.toml."""
