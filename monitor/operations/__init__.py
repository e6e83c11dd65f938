"""What a person or a job can ask for, written once for the command line and the web."""
