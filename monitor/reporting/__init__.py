"""View models, charts and HTML."""
