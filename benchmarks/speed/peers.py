"""The peers, each a whole process that loads through ADBC and prints its figures as JSON.

NannyML runs this file in an environment of its own, so each function imports what it needs.
"""

import json
import os
import sys
import time

NOT_FEATURES = {"id", "run", "label", "in_holdout"}


def frame(query):
    import adbc_driver_postgresql.dbapi as adbc

    with adbc.connect(os.environ["SCOREWATCH_BENCH_URL"]) as connection, connection.cursor() as cursor:
        cursor.execute(query)
        table = cursor.fetch_arrow_table()
    return table.drop_columns(list(NOT_FEATURES.intersection(table.column_names))).to_pandas()


def by_kind(rows):
    numeric = list(rows.select_dtypes("number"))
    return numeric, [name for name in rows if name not in numeric]


def by_hand(reference_query, run_query):
    from tests.support.plain_drift import plain_ks, plain_psi

    reference, run = frame(reference_query), frame(run_query)
    return {
        "psi": {name: plain_psi(reference[name], run[name]) for name in reference},
        "ks": {name: float(plain_ks(reference[name], run[name])) for name in by_kind(reference)[0]},
    }


def evidently(reference_query, run_query):
    from evidently import DataDefinition, Dataset, Report
    from evidently.metrics import ValueDrift

    reference, run = frame(reference_query), frame(run_query)
    numeric, categorical = by_kind(reference)
    definition = DataDefinition(numerical_columns=numeric, categorical_columns=categorical)
    metrics = [ValueDrift(column=name, method="psi") for name in reference]
    metrics += [ValueDrift(column=name, method="ks") for name in numeric]
    report = Report(metrics).run(
        current_data=Dataset.from_pandas(run, data_definition=definition),
        reference_data=Dataset.from_pandas(reference, data_definition=definition),
    )
    values = [float(metric["value"]) for metric in report.dict()["metrics"]]
    return {"psi": dict(zip(reference, values, strict=False))}


def nannyml(reference_query, run_query):
    """Its time is that of its import, loading the run and calculating: as if the fit had been kept."""
    started = time.perf_counter()
    import nannyml

    importing = time.perf_counter() - started
    reference = frame(reference_query)
    numeric, categorical = by_kind(reference)
    calculator = nannyml.UnivariateDriftCalculator(
        column_names=list(reference),
        treat_as_categorical=categorical,
        continuous_methods=["kolmogorov_smirnov"],
        categorical_methods=["jensen_shannon"],
        chunk_number=1,
    ).fit(reference)
    started = time.perf_counter()
    result = calculator.calculate(frame(run_query)).filter(period="analysis").to_df()
    return {
        "seconds": importing + time.perf_counter() - started,
        "ks": {name: float(result[name, "kolmogorov_smirnov", "value"].iloc[0]) for name in numeric},
    }


def monitor_drift(reference_query, run_query):
    """Its time leaves out loading the frames."""
    import monitor

    reference, run = frame(reference_query), frame(run_query)
    started = time.perf_counter()
    features = monitor.drift(reference, run).features
    return {"seconds": time.perf_counter() - started, "psi": {name: each.psi for name, each in features.items()}}


if __name__ == "__main__":
    os.environ |= {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}
    peers = {peer.__name__: peer for peer in (by_hand, evidently, nannyml, monitor_drift)}
    print(json.dumps(peers[sys.argv[1]](*sys.argv[2:])))
