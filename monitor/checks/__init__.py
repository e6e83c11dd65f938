"""Numbers, history and policy in, findings out. No database, HTTP, HTML or clock."""
