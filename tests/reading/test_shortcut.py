"""The one pass over a long file gives exactly what a survey of every row does."""

import pytest

from treadle_tools.reading import convert, shortcut

HEADER = "label,whole,part,day,money,sex,\n"
USUAL = 'a,1,0.5,2024-01-02,"$1,234.5",male,\nb,NA,1.5,2024-01-03,$2,NA,\n' * 3
LATE = {
    "nothing odd": ("c,-7,2,2024-02-29,$3,female,", True),
    "a known marker in a new column": ("c,2,NA,NA,NA,female,", True),
    "an empty line": ('\nc,2,,,$3,"fe\nmale",', True),
    "text that looks alike": ("A,2,2,2024-02-29,$3,NA,", True),
    "a marker and a gap in a new column": ("c,2,NA,,$3,female,\nc,2,,,$3,female,\nc,2,NA,NA,$3,female,", True),
    "a gap where there were only markers": ("c,,2,2024-02-29,$3,female,", False),
    "a new marker": ("c,-,2,2024-02-29,$3,female,", False),
    "a new marker in text": ("N/A,2,2,2024-02-29,$3,female,", False),
    "a code that keeps NA": ("c,2,2,2024-02-29,$3,ZA,", False),
    "leading zeros": ("c,007,2,2024-02-29,$3,female,", False),
    "a fraction": ("c,1.5,2,2024-02-29,$3,female,", False),
    "a code among fractions": ("c,1,01.5,2024-02-29,$3,female,", False),
    "too many digits": ("c,1,12345678901234567.5,2024-02-29,$3,female,", False),
    "a time": ("c,1,2,2024-02-29 10:00,$3,female,", False),
    "another currency": ("c,1,2,2024-02-29,€3,female,", False),
    "spaces": ("c,1,2,2024-02-29,$3, female,", False),
    "an unnamed value": ("c,1,2,2024-02-29,$3,female,x", False),
    "a blank row": (",,,,,,\nc,1,2,2024-02-29,$3,female,", False),
    "a short row": ("c,1", False),
    "the header again": (f"{HEADER}c,1,2,2024-02-29,$3,female,", False),
    "a total": ("Total,3,,,,,", False),
    "a footnote": ("Source: the ledger,,,,,,", False),
}


@pytest.mark.parametrize(("late", "is_regular"), LATE.values(), ids=LATE)
def test_whatever_follows_the_sample(read, monkeypatch, late, is_regular):
    content, answers = f"{HEADER}{USUAL}{late}\n", []
    surveyed = read(content)

    def watched(*arguments):
        answers.append(shortcut.convert_regular(*arguments))
        return answers[0]

    monkeypatch.setattr(shortcut, "SAMPLE_ROWS", 4)
    monkeypatch.setattr(convert, "convert_regular", watched)
    result = read(content)
    assert (result.columns, result.types, result.notes) == (surveyed.columns, surveyed.types, surveyed.notes)
    assert answers == [is_regular]
