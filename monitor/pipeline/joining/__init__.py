"""Lines up a run's customers with their actuals, offers, earlier arms and challengers' scores."""
