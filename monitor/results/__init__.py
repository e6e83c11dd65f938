"""The typed results that every output is made from."""
