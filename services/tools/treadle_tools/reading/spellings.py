"""The ways in which people spell numbers, dates and missing values. The patterns suit both Python and DuckDB."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

MISSING = (
    *("na", "n/a", "n.a.", "nan", "null", "none", "\\n", "-", "--", "\u2013", "—", ".", "?"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
"""In lower case: what stands for no value among numbers, dates and booleans."""
_MISSING_IN_TEXT = frozenset({"N/A", "n/a", "#N/A", "NULL", "\\N"})
_MISSING_IF_SEEN = frozenset({"NA", "NaN", "nan", "null"})
LIMIT = r"(?i:[<>≤≥]=? ?-?[.,]?\d[\d.,]*(?:e-?\d+)?|<? ?(?:n\.?d\.?|n/d|bdl|bql|lod|loq|mdl|not detected|trace))"
"""What a laboratory reports for an amount beyond what it can measure."""

_WHOLE = r"(?:0|[1-9]\d*)"  # 007 is a code.
_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,6}0{0,3})?)?"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}\.?[- /]{_MONTH},?[- /]{_YEAR}|{_MONTH}[- ]{_DAY},?[- ]{_YEAR})"
    rf"(?:(?:,? +|T){_CLOCK}(?: ?[AaPp][Mm])?)?"
)


@dataclass(frozen=True)
class Spelling:
    kind: Literal["boolean", "number", "date", "instant"]
    pattern: str
    macro: str = ""
    """The one in spellings.sql that rewrites it, if a cast does not understand it as it is."""
    choice: str | None = None
    """The value of the upload option `decimal` or `date_order` that it takes for granted."""


def _number(point: str, thousands: str, symbol: str) -> str:
    point, groups = re.escape(point), f"[{thousands} '\u2019]"
    whole = rf"(?:{_WHOLE}|[1-9]\d{{0,2}}(?:{groups}\d{{3}})+|[1-9]\d?(?:{groups}\d\d)+{groups}\d{{3}})"
    digits = rf"(?:{whole}(?:{point}\d+)?|{point}\d+){_EXPONENT}"
    unit = f"(?: ?[{symbol}] ?)?" if symbol else ""
    amount = f"{unit}{digits}{unit}"
    # +4712345678 is a telephone number, so only a short whole part may have a plus.
    with_plus = rf"\+(?:0|[1-9]\d{{0,5}})(?:{point}\d+)?{_EXPONENT}{unit}"
    return "|".join([f"[-\u2212]?{amount}", f"{unit}-{digits}", rf"\({amount}\)", f"{amount}-", with_plus])


def symbol_of(sample: Collection[str]) -> str:
    """The currency or percent sign that a column's numbers carry. Numbers that carry another will not fit."""
    found = Counter(re.findall("[$€£¥₹%]", "".join(sample)))
    return found.most_common(1)[0][0] if found else ""


def spellings(symbol: str) -> tuple[tuple[Spelling, ...], ...]:
    """The plainest first. Those in one group are rivals: some cells fit both, and mean different things."""
    return (
        (Spelling("boolean", "(?i:true|false)"),),
        (Spelling("number", f"-?{_WHOLE}"),),
        (
            Spelling("number", rf"-?{_WHOLE}(?:\.\d+)?{_EXPONENT}|[-+]?(?i:inf|infinity)", choice="."),
            Spelling("number", r"0|-?[1-9]\d{0,2}(?:\.\d{3})*|-?[1-9]\d*", "with_comma", ","),
        ),
        (
            Spelling("number", _number(".", ",", symbol), "with_point", "."),
            Spelling("number", _number(",", ".", symbol), "with_comma", ","),
        ),
        (Spelling("date", rf"{_ISO_DAY}(?:[ T]{_CLOCK})?"),),
        (Spelling("instant", rf"{_ISO_DAY}[ T]{_CLOCK}(?:Z| UTC| ?[-+]\d\d(?::?\d\d)?)", "with_offset"),),
        (Spelling("date", _DATE, "day_first", "dmy"), Spelling("date", _DATE, "month_first", "mdy")),
    )


def looks_like_figures(sample: Collection[str]) -> bool:
    """Most of the cells are a number with something about it, such as a unit or a leading zero."""
    figures = sum(bool(re.fullmatch(r"[^\w\s]{0,2} ?\d[\d.,:/ -]*[^\d\s]{0,6}", cell)) for cell in sample)
    return figures * 2 > len(sample)


def looks_like_day_numbers(name: str, sample: Collection[str]) -> bool:
    """A spreadsheet writes a date that has lost its format as a number like 45306. Only the name can give it away."""
    named_as_date = re.search("date|datum|fecha|day|time|born|birth|_at$|_on$", name, re.IGNORECASE)
    return bool(named_as_date) and all(re.fullmatch(r"[1-5]\d{4}([.,]\d+)?", cell) for cell in sample)


def missing_in_text(markers: Collection[str], elsewhere: Collection[str], sample: Collection[str]) -> list[str]:
    """Which of a text column's `markers` mean no value, given those that the file's typed columns use.

    NA is also Namibia and North America, so among codes it is kept whatever the rest of the file does.
    """
    among_codes = any(re.fullmatch("[A-Z]{2}|EMEA|APAC|LATAM", cell) for cell in sample)
    seen = _MISSING_IF_SEEN.intersection(elsewhere) - ({"NA"} if among_codes else set())
    return sorted((_MISSING_IN_TEXT | seen).intersection(markers))
