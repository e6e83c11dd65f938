import gzip
from datetime import UTC, datetime

import pytest

from monitor.config.datasets import Dataset
from monitor.errors import InputError
from monitor.sources import csv_text
from monitor.sources.datasets import read
from monitor.sources.source import Source
from tests.support.programs import public_data
from tests.support.reading import types, values

SOURCE = Source()
HEADER = "id,run date,spend,region,active\n"
ROWS = "1,2026-03-01,1234.5,NA,true\n2,2026-03-15,,EU,false\n3,2026-03-15,-0.25,#1,true\n"
CLEAN = HEADER + ROWS
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "decimal commas": "sep=;\n" + SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands gaps": SEMICOLONS.replace(".", ",").replace("1234", "1\u00a0234"),
    "accounting": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "(0.25)"),
    "percent": CLEAN.replace("-0.25", "\u221225%"),
    "words for missing": CLEAN.replace(",,", ", N/A ,"),
    "titles": "Churn export, March\n\n" + CLEAN,
    "padded titles": "Churn export,,,,\n,,,,\n" + CLEAN,
    "empty rows": HEADER + "\n  \n,,,,\n" + ROWS + ",,,,\n\n",
    "totals": CLEAN + "Total,,1234.25,,\n",
    "joined files": CLEAN + HEADER,
    "last delimiter": CLEAN.replace("\n", ",\n"),
    "pandas index": "," + HEADER + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS.splitlines())),
    "letter case": "ID , Run_Date,SPEND,Region,Active\n" + ROWS.replace("true", "TRUE").replace("false", "False"),
    "whole floats": HEADER + "".join(f"{row[0]}.0{row[1:]}\n" for row in ROWS.splitlines()),
    **{
        f"dates like {last}": CLEAN.replace("2026-03-01", first).replace("2026-03-15", last)
        for first, last in [
            ("01/03/2026", "15/03/2026"),
            ("3/1/26", "3/15/26"),
            ("01.03.2026", "15.03.2026"),
            ("2026/03/01", "2026/03/15"),
            ("1 Mar 2026", "15-Mar-26"),
            ('"March 1, 2026"', '"March 15, 2026"'),
            ("2026-03-01 00:00:00", "3/15/2026 12:00 AM"),
        ]
    },
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return {"file": tmp_path / name, **options}

    return save


def assert_clean(dataset):
    assert len(types(SOURCE, dataset)) == 5
    assert values(SOURCE, dataset, "id", "level") == ["1", "2", "3"]
    assert values(SOURCE, dataset, "run date", "level") == ["2026-03-01", "2026-03-15", "2026-03-15"]
    assert values(SOURCE, dataset, "spend", "number") == [1234.5, None, -0.25]
    assert values(SOURCE, dataset, "region", "level") == ["NA", "EU", "#1"]
    assert values(SOURCE, dataset, "active", "level") == ["true", "false", "true"]


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(saved, way):
    assert_clean(saved(SAVED[way]))


def test_compressed_and_encoded_files(saved):
    assert_clean(saved(gzip.compress(CLEAN.encode()), "data.csv.gz"))
    assert_clean(saved(("Caf\u00e9\n" + CLEAN).encode("cp1252"), encoding="cp1252"))
    assert_clean(saved(CLEAN.encode("utf-16"), encoding="utf-16"))


def test_types_come_from_all_values(saved, monkeypatch):
    monkeypatch.setattr(csv_text, "_BLOCK_BYTES", 4096)
    rows = "".join(f"{n},{n},{n},{n},F,Yes,NA,\n" for n in range(2000))
    dataset = saved(f"whole,late,zip,long,sex,churn,region,empty\n{rows}7,0.7,00123,{'9' * 20},F,No,NA,\n")
    assert list(types(SOURCE, dataset).values()) == ["integer", "number", *["text"] * 5, "number"]
    assert values(SOURCE, dataset, "late", "number")[-1] == 0.7
    assert values(SOURCE, dataset, "zip", "id")[-2:] == ["1999", "00123"]


def test_a_version_keeps_its_digits(saved):
    assert values(SOURCE, saved("id,model_version\n1,1.1\n2,1.10\n"), "model_version", "level") == ["1.1", "1.10"]


def test_a_slip_among_numbers_is_reported_and_changes_no_other_value(saved):
    dataset = saved("id;spend\n" + "".join(f"{n};{n},5\n" for n in range(100)) + "100;about 12\n101;NA\n")
    assert types(SOURCE, dataset)["spend"] == "number"
    [batch] = read(SOURCE, Dataset(**dataset), {"spend": ("spend", "number")})
    assert batch.data["spend"].to_pylist()[-3:] == [99.5, None, None]
    assert batch.unreadable["spend"].drop_null().to_pylist() == ["about 12"]


@pytest.mark.parametrize(
    ("content", "kind", "named", "setting", "settled"),
    [
        ("id;x\n1;1.234\n", "number", "'1.234'.*decimal", {"decimal": ","}, 1234),
        ('id,x\n1,"1,234"\n', "number", "'1,234'.*decimal", {"decimal": ","}, 1.234),
        ("id,x\n1,01/02/2026\n", "level", "'01/02/2026'.*time_format", {"time_format": "%d/%m/%Y"}, "2026-02-01"),
    ],
)
def test_an_ambiguous_value_is_refused_only_when_used_and_a_key_settles_it(
    saved, content, kind, named, setting, settled
):
    assert values(SOURCE, saved(content), "id", "id") == [1]
    with pytest.raises(InputError, match=f"column 'x'.*{named}"):
        values(SOURCE, saved(content), "x", kind)
    assert values(SOURCE, saved(content, **setting), "x", kind) == [settled]


def test_other_columns_settle_what_one_leaves_open(saved):
    dataset = saved("a;b;c;d\n1.234;0,5;01/02/2026;13/02/2026\n")
    assert values(SOURCE, dataset, "a", "number") == [1234]
    assert values(SOURCE, dataset, "c", "level") == ["2026-02-01"]
    assert values(SOURCE, saved("x\n1,5\n2,25\n", delimiter=";"), "x", "number") == [1.5, 2.25]


def test_times_without_a_zone_are_in_the_services(saved):
    dataset = saved("id,at\n1,2026-07-01 12:00\n2,2026-07-01T12:00:00+01:00\n3,2026-07-01\n")
    assert values(Source(timezone="Europe/Berlin"), dataset, "at", "time") == [
        datetime(2026, 7, 1, 10, tzinfo=UTC),
        datetime(2026, 7, 1, 11, tzinfo=UTC),
        datetime(2026, 6, 30, 22, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "4,2026-03-15,1,EU,true,extra\n", "Row 5 .* 6 cells where the header has 5"),
        ("a,b\n1,2,3\n4,5,6\n", "3 cells where the header has 2"),
        ("a,b\nkg,EUR\n1,2\n3,4\n", "row of units"),
        ('a,b\n1,"open\n2,x\n', "never closed"),
        ("a,b,a\n1,2,3\n", "two columns named 'a'"),
        ("1.5,2\n3,4\n", "Add a header"),
        ("", "is empty"),
        ("a,b\nCaf\u00e9,1\n".encode("cp1252"), "set `encoding`"),
        (b"PAR1 cut short", "complete Parquet"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        types(SOURCE, saved(content))


@pytest.mark.parametrize("content", ["a,b", "a,b\n"])
def test_a_header_alone_has_no_rows(saved, content):
    assert values(SOURCE, saved(content), "a", "number") == []


def test_telcos_blank_charges_are_missing():
    dataset = {"file": public_data("telco_churn") / "Telco-Customer-Churn.csv"}
    assert types(SOURCE, dataset)["TotalCharges"] == "number"
    assert values(SOURCE, dataset, "TotalCharges", "number").count(None) == 11
