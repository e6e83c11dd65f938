import numpy as np
import pyarrow as pa

from monitor.config.datasets import Dataset
from monitor.sources.datasets import read
from monitor.sources.packing import LEAST_PACKED
from monitor.sources.source import Source
from tests.support.postgres import sql


def test_numbers_read_together_equal_those_read_one_by_one(postgres):
    sql(
        postgres,
        """
        CREATE DOMAIN age AS smallint;
        CREATE TABLE t (a age, b bigint, c real, d float8, e numeric, f money, code bigint, word text);
        INSERT INTO t VALUES (1, -9007199254740993, 0.1, '-Infinity', 1e-30, 12.34, 9007199254740993, '7'),
            (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL), (0, 0, 'NaN', 5e-324, 'NaN', -1, 2, 'x')
        """,
    )

    def table(columns):
        return pa.Table.from_batches(batch.data for batch in read(Source(postgres), Dataset(table="t"), columns))

    numbers = {name: (name, "number") for name in [*"abcdef", "code", "word"]}
    together = table(numbers | {"level": ("code", "level")})
    assert len("abcdef") >= LEAST_PACKED
    assert together["level"].to_pylist() == ["9007199254740993", None, "2"]
    for name, column in numbers.items():
        np.testing.assert_array_equal(together[name].to_numpy(), table({name: column})[name].to_numpy())
