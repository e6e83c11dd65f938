import pytest

from monitor.errors import InputError
from monitor.operations.reasons import LONGEST_REASON, optional_reason, required_reason


def test_a_reason_keeps_its_lines_and_loses_its_margins():
    assert required_reason(" Out of memory:\n\tin fit()\n") == "Out of memory:\n\tin fit()"


def test_joined_characters_are_plain_text():
    assert required_reason("Ask \U0001f469\u200d\U0001f4bb") == "Ask \U0001f469\u200d\U0001f4bb"


def test_a_blank_reason_is_none_or_refused():
    assert optional_reason(None) is None and optional_reason(" \n") is None
    with pytest.raises(InputError, match="empty"):
        required_reason(" \n")


@pytest.mark.parametrize("text", ["x" * (LONGEST_REASON + 1), "a\0b", "\x1b[2J"], ids=["long", "nul", "escape"])
def test_only_short_plain_text_is_a_reason(text):
    with pytest.raises(InputError, match="plain text"):
        optional_reason(text)
