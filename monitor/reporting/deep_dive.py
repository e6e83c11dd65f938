"""Evidently's interactive report on samples of a run and of its reference. It decides nothing."""

import os
import warnings
from typing import Any

import pyarrow as pa

from monitor.errors import InputError
from monitor.reporting.render import fill
from monitor.results.drift import ColumnKind
from monitor.results.run import RunResult

SAMPLE_ROWS = 10_000
MOST_COLUMNS = 40
_MOST_LEVELS = 50

# Its scripts are inline. They may reach nothing outside the file.
CONTENT_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
    "font-src data:; form-action 'none'; base-uri 'none'"
)
# Evidently writes names into a script unescaped, and Plotly reads tags in labels.
_LOOK_ALIKES = str.maketrans(
    "<>", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"
)


def evidently_html(run: RunResult, kinds: dict[str, ColumnKind], reference: pa.Table, current: pa.Table) -> str:
    """`kinds` names the columns, the most telling first."""
    reference = reference.slice(0, SAMPLE_ROWS)  # any prefix of a sample is uniform
    usable = [name for name in kinds if _has_values(reference, name) and _has_values(current, name)]
    if not usable:
        raise InputError(f"No column has values in both run {run.run} and its reference, so there is nothing to show.")
    shown = {name: kinds[name] for name in usable[:MOST_COLUMNS]}
    page = snapshot(shown, reference, current).get_html_str(as_iframe=False)
    label = fill(
        "deep_dive.html",
        run=run,
        rows=current.num_rows,
        reference_rows=reference.num_rows,
        left_out=[name for name in kinds if name not in shown],
    )
    policy = f'<meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}"><link rel="icon" href="data:,">'
    return str(page).replace("<head>", f"<head>{policy}", 1).replace("<body>", f"<body>{label}", 1)


def snapshot(kinds: dict[str, ColumnKind], reference: pa.Table, current: pa.Table) -> Any:
    os.environ.setdefault("DO_NOT_TRACK", "1")
    with warnings.catch_warnings(action="ignore"):  # its own deprecations
        from evidently import DataDefinition, Dataset, Report
        from evidently.presets import DataDriftPreset

    def named(kind: ColumnKind) -> list[str]:
        return [name.translate(_LOOK_ALIKES) for name in kinds if kinds[name] == kind]

    definition = DataDefinition(numerical_columns=named("numeric"), categorical_columns=named("categorical"))
    before, now = (Dataset.from_pandas(frame, definition) for frame in _frames(kinds, reference, current))
    # Named, since its default methods change with the number of rows.
    preset = DataDriftPreset(num_method="ks", cat_method="psi")
    with warnings.catch_warnings(action="ignore"):  # about constant columns, which are ordinary here
        return Report([preset]).run(current_data=now, reference_data=before)


def _has_values(table: pa.Table, name: str) -> bool:
    return name in table.column_names and table[name].null_count < len(table)


def _frames(kinds: dict[str, ColumnKind], *tables: pa.Table) -> list[Any]:
    frames = [table.select(list(kinds)).to_pandas() for table in tables]
    for name in (name for name in kinds if kinds[name] == "categorical"):
        common = {level for frame in frames for level in frame[name].value_counts().index[:_MOST_LEVELS]}
        for frame in frames:
            levels = frame[name].where(frame[name].isin(common) | frame[name].isna(), "(rare levels)")
            frame[name] = levels.str.translate(_LOOK_ALIKES).astype(object)
    return [frame.rename(columns=lambda name: name.translate(_LOOK_ALIKES)) for frame in frames]
