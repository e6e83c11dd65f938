"""How the result of `monitor.drift()` shows itself in a notebook."""

from monitor.reporting import drift
from monitor.reporting.render import fill
from monitor.results.drift import ColumnDrift, has_drifted
from monitor.stats.summary import Profile, Summary

_FEWEST_CHARTS = 4  # also where nothing has drifted


def drift_html(features: dict[str, ColumnDrift], profile: Profile, summary: Summary) -> str:
    """A fragment whose styles reach nothing outside it."""
    moved = [name for name, column in features.items() if has_drifted(column)]
    charted = list(dict.fromkeys([*moved, *features]))[: min(max(len(moved), _FEWEST_CHARTS), drift.MOST_COLUMNS)]
    charts = drift.distributions(charted, features, drift.Counted(profile, summary))
    return fill("notebook.html", features=features, moved=moved, charts=charts, profile=profile, summary=summary)
