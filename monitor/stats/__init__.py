"""Arrays in, numbers out. No database, HTTP, HTML or clock."""
