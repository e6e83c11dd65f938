import numpy as np
import pyarrow as pa
import pytest

from monitor.stats.joint import Binned, summarise_joint

FEATURES = ["a", "b", "c", "lone", "region"]


def sample(seed, edit=lambda columns, rng: None, rows=6000):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    columns = {name: shared + rng.normal(size=rows) for name in "abc"}
    columns |= {"lone": rng.normal(size=rows), "region": rng.choice(["east", "north", "south", "west"], rows)}
    edit(columns, rng)
    return pa.table(columns | {"score": 2 * columns["lone"] + columns["a"]})


REFERENCE = Binned(sample(0), [*FEATURES, "score"], FEATURES, "score")


def test_a_like_sample_shows_nothing():
    joint = summarise_joint(REFERENCE, sample(1))
    assert (joint.auc.value, joint.concentrated_in) == (pytest.approx(0.5, abs=0.015), None)


def test_a_shuffled_column_is_in_every_changed_pair():
    joint = summarise_joint(REFERENCE, sample(1, lambda columns, rng: rng.shuffle(columns["b"])))
    assert joint.auc.low > 0.6
    assert all("b" in pair.columns for pair in joint.pairs[:3])


def test_a_shift_in_one_region_is_traced_to_its_feature_and_its_segment():
    def shift(columns, _):
        columns["lone"] += columns["region"] == "west"

    joint = summarise_joint(REFERENCE, sample(1, shift))
    assert next(iter(joint.score_shift.items())) == ("lone", pytest.approx(2 * 0.25, abs=0.12))
    assert joint.concentrated_in == "region = west"
