"""A retraining job for the tables of `scorewatch demo --postgres URL`, which knows Scorewatch only by its HTTP API.

export SCOREWATCH_URL=http://127.0.0.1:8000 WAREHOUSE_URL=postgresql://...   # and SCOREWATCH_TOKEN, if one is set
python retrain.py train scorewatch_demo    # on a schedule: serves the open request, if there is one
python retrain.py shadow scorewatch_demo   # after each scoring run: scores it with the challenger too
"""

import argparse
import os
import socket

import httpx
import joblib
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer
from sqlalchemy import create_engine, make_url, text

MODEL = "churn"
WORKER = socket.gethostname()
KEYS = ["customer_id", "scored_on"]

# Offers change who cancels, so the model learns from the holdout alone, as the request advises.
TRAINING = """
SELECT features.*, EXISTS (
    SELECT FROM cancellations c
    WHERE c.customer_id = p.customer_id AND c.cancelled_at > p.scored_at AND c.cancelled_at <= p.scored_at + '30 days'
)::int AS churned
FROM predictions p JOIN features USING (customer_id, scored_on)
WHERE model_version = :champion AND in_holdout
  AND scored_on BETWEEN :start AND :end AND scored_on::text <> ALL (:excluded)
ORDER BY scored_on, customer_id
"""
UNSCORED = """
SELECT * FROM predictions JOIN features USING (customer_id, scored_on)
WHERE model_version = :champion
  AND scored_on > (SELECT coalesce(max(scored_on), :since) FROM predictions WHERE model_version = :challenger)
"""


def call(method, path, **options):
    token = os.environ.get("SCOREWATCH_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    response = httpx.request(method, f"{os.environ['SCOREWATCH_URL']}/api/v1{path}", headers=headers, **options)
    if response.is_error:
        raise SystemExit(f"Scorewatch answered {response.status_code}: {response.text}")
    return response.json()


def new_classifier():
    numbers = make_pipeline(SimpleImputer(), SplineTransformer(n_knots=3, degree=2, knots="quantile"))
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def train(warehouse):
    request = call("POST", "/retraining-requests/claim", json={"model": MODEL, "worker": WORKER})
    if request is None:
        return "There is no request to serve."
    if not request["ready"]:
        return request["advice"][0]  # the next claim by this worker gets the request again
    path, version, window = f"/retraining-requests/{request['id']}", f"r{request['id']}", request["training_window"]

    wanted = {"champion": request["champion"], "excluded": request["excluded_runs"], **window}
    rows = pd.read_sql(text(TRAINING), warehouse, params=wanted)
    features, churned = rows.drop(columns=[*KEYS, "churned"]), rows["churned"]
    try:
        # The reference's scores must be out-of-sample, and a customer recurs from run to run.
        folds = GroupKFold(3).split(features, churned, rows["customer_id"])
        scores = cross_val_predict(new_classifier(), features, churned, cv=folds, method="predict_proba")[:, 1]
        classifier = new_classifier().fit(features, churned)
    except ValueError as error:
        call("POST", f"{path}/fail", json={"worker": WORKER, "reason": str(error)[:2000]})
        raise

    call("POST", f"{path}/renew", json={"worker": WORKER})  # stops here if another worker has taken over
    joblib.dump(classifier, f"{version}.joblib")
    warehouse.execute(text("DELETE FROM reference WHERE model_version = :version"), {"version": version})
    reference = features.assign(model_version=version, churn_probability=scores, churned=churned)
    reference.to_sql("reference", warehouse, if_exists="append", index=False)
    warehouse.commit()
    call("POST", f"{path}/submit", json={"worker": WORKER, "version": version, "trained_through": window["end"]})
    return f"Submitted {version}, trained on {len(rows):,} rows."


def shadow(warehouse):
    status = call("GET", f"/models/{MODEL}/champion")
    if (version := status["challenger"]) is None:
        return "There is no challenger."
    # Start with the newest run: earlier ones share their outcomes with the training labels.
    since = warehouse.scalar(text("SELECT max(scored_on) - 1 FROM predictions"))
    wanted = {"champion": status["version"], "challenger": version, "since": since}
    rows = pd.read_sql(text(UNSCORED), warehouse, params=wanted)
    if len(rows):
        classifier = joblib.load(f"{version}.joblib")
        features = classifier.feature_names_in_
        scores = classifier.predict_proba(rows[features])[:, 1]
        scored = rows.drop(columns=features).assign(model_version=version, churn_probability=scores)
        scored.to_sql("predictions", warehouse, if_exists="append", index=False)
        warehouse.commit()
    return f"Scored {len(rows):,} rows with {version}."


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["train", "shadow"])
    parser.add_argument("schema", help="the one that holds the predictions")
    options = parser.parse_args(arguments)
    engine = create_engine(make_url(os.environ["WAREHOUSE_URL"]).set(drivername="postgresql+psycopg"))
    with engine.connect() as warehouse:
        warehouse.execute(text("SELECT set_config('search_path', :schema, false)"), {"schema": options.schema})
        print({"train": train, "shadow": shadow}[options.step](warehouse))
    engine.dispose()


if __name__ == "__main__":
    main()
