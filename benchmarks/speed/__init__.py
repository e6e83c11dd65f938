"""Times Scorewatch beside the floor and its peers. Run `python -m benchmarks.speed --help`."""
