import uuid

import numpy as np
import pyarrow as pa
from scipy.stats import chisquare

from monitor.stats.ids import NULL_HASH, among, buckets, count_distinct, id_hashes


def test_hashes_never_change():
    # The first two are SplitMix64's first outputs for the seeds 0 and 1.
    assert id_hashes(pa.array([0, 1])).tolist() == [0xE220A8397B1DCDAF, 0x910A2DEC89025CC1]
    assert id_hashes(pa.array(["C-1", "7f3e2a10-5b1c-4d6e-8f90-123456789abc"])).tolist() == [
        0x7E2B04BB6F7C1527,
        0xD491FFFD3D87315A,
    ]


def test_an_integer_and_its_text_hash_alike():
    ids = [0, 1, -1, 123456789012, 2**63 - 1, -(2**63), None]
    as_text = pa.array([None if each is None else str(each) for each in ids])
    for column in (as_text, as_text.dictionary_encode(), pa.chunked_array([as_text[:2], as_text[2:]])):
        assert id_hashes(column).tolist() == id_hashes(pa.array(ids)).tolist()
    assert id_hashes(as_text)[-1] == NULL_HASH


def test_different_texts_differ_wherever_they_stand():
    ids = ["1", "01", "-0", "0", "", "a", "a\0", "abcdefgh", "abcdefghi", "é" * 40, "9" * 19, "9" * 25]
    hashes = id_hashes(pa.array(ids)).tolist()
    assert len(set(hashes)) == len(ids)
    assert [id_hashes(pa.array(ids).slice(at, 1))[0] for at in range(len(ids))] == hashes


def test_buckets_are_even_for_regular_ids():
    for ids in (np.arange(20_000) * 64, [str(uuid.UUID(int=n)) for n in range(20_000)]):
        assert chisquare(np.bincount(buckets(id_hashes(pa.array(ids))), minlength=64)).pvalue > 0.001


def test_counting_and_membership_agree_with_sets():
    ids = np.random.default_rng(0).integers(0, 3000, (3, 1000))
    pieces = [np.sort(id_hashes(pa.array(row))) for row in ids]
    assert count_distinct(pieces) == len(np.unique(ids))
    assert (among(id_hashes(pa.array(ids[0])), pieces[1]) == np.isin(ids[0], ids[1])).all()
