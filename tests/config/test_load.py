from datetime import timedelta

import pytest

from monitor.config.load import load_settings
from monitor.errors import InputError

LEAST = """
[models.churn]
id = "id"
score = "score"
[models.churn.reference]
file = "reference.csv"
[models.churn.predictions]
table = "scores"
run = "day"
"""


def load(folder, text):
    (folder / "scorewatch.toml").write_text(text)
    return load_settings(folder / "scorewatch.toml")


def test_the_least_that_works(tmp_path):
    model = load(tmp_path, LEAST).model("churn")
    assert (model.reference.file, model.predictions.settle) == (tmp_path / "reference.csv", timedelta(minutes=10))


def test_variables_come_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST", "db")
    settings = load(tmp_path, LEAST + '[source]\nurl = "postgres://me:s3cret@${HOST}/x"')
    assert settings.source.url.get_secret_value() == "postgresql://me:s3cret@db/x"
    assert "s3cret" not in repr(settings)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('setle = "1m"', "unknown key models.churn.predictions.setle. Did you mean 'settle'?"),
        ("[servise]", "unknown key servise. Did you mean 'service'?"),
        ("[models.churn.columns.hours]\nmaxx = 1", "unknown key models.churn.columns.hours.maxx. Did you mean 'max'?"),
        ('[models.churn.holdout]\ncolumn = "h"\ntreated = { table = "t", rum = "r" }', "Did you mean 'run'?"),
        ('settle = "soon"', "models.churn.predictions.settle: 'soon' is not a duration"),
        ('file = "x.csv"', "`table` cannot be combined"),
        ('[models.churn.actuals]\ntable = "t"', "give either `event_time`"),
        ("[models.other]\nscore = 's'", "models.other.id is required"),
        ('[service]\ntimezone = "Mars/Olympus"', "is not a time zone"),
        ('[source]\nurl = "${NOT_SET_ANYWHERE}"', "source.url needs the environment variable NOT_SET_ANYWHERE"),
        ('[source]\nurl = "mysql://me:s3cret@db"', "source.url: it must start with postgresql://"),
        ('[models.churn.retraining]\nmetric = "mae"', "retraining.metric cannot be 'mae'"),
        ("[service", "as TOML"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, more, message):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, LEAST + more)
    assert message in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


def test_a_missing_file_points_to_init(tmp_path):
    with pytest.raises(InputError, match="scorewatch init"):
        load_settings(tmp_path / "scorewatch.toml")


def test_a_column_keeps_the_thresholds_that_it_does_not_set(tmp_path):
    model = load(tmp_path, LEAST + "[models.churn.drift]\npsi = 0.3\n[models.churn.columns.a]\npsi = 0.1").model(
        "churn"
    )
    assert (model.thresholds("a").psi, model.thresholds("b").psi, model.thresholds("b").psi_major) == (0.1, 0.3, 0.3)
