"""The monitor's own state: tables and their queries."""
