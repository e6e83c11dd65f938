from datetime import timedelta

from monitor import words


def test_numbers_read_as_people_say_them():
    assert [words.number(x) for x in (0, 0.012345, 2.5, 99.96, 12340.4, -0.5)] == [
        "0",
        "0.0123",
        "2.5",
        "100",
        "12,340",
        "-0.5",
    ]
    assert [words.percent(x) for x in (0, 0.00001, 0.053, 0.8, 0.9999, 1)] == [
        "0%",
        "under 0.01%",
        "5.3%",
        "80%",
        "99.9%",
        "100%",
    ]
    assert [words.span(timedelta(hours=x)) for x in (1, 36, 720)] == ["1 hour", "36 hours", "30 days"]
    assert [words.listed(list(x)) for x in ("a", "ab", "abcde")] == ["a", "a and b", "a, b, c and 2 more"]
