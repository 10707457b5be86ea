"""Decides each column's type from the surveys of them all, and says what that converts."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from treadle_tools.engine import identifier, literal
from treadle_tools.reading.findings import Notes, Unreadable, counted, listed, quoted
from treadle_tools.reading.spellings import looks_like_day_numbers, looks_like_figures, missing_in_text, symbol_of
from treadle_tools.reading.survey import Fit, Survey

_HOW_READ = {
    "with_point": "numbers such as {} were read with a decimal point, and without any marks around or between digits.",
    "with_comma": "numbers such as {} were read with a decimal comma, and without any marks around or between digits.",
    "day_first": "dates such as {} were read with the day before the month.",
    "month_first": "dates such as {} were read with the month before the day.",
    "with_offset": "times such as {} were converted to UTC.",
}


@dataclass(frozen=True)
class Typed:
    survey: Survey
    fit: Fit | None
    """None for text."""
    missing: Sequence[str]
    """The words that stand for no value in it."""

    def value(self, cell: str) -> str:
        return f"CAST({self.fit.spelling.macro}({cell}) AS {self.fit.type})" if self.fit else cell

    @property
    def present(self) -> str:
        """The cell, or NULL for a word that stands for no value."""
        cell = self.survey.column
        return f"if({cell} IN ({', '.join(map(literal, self.missing))}), NULL, {cell})" if self.missing else cell

    @property
    def selected(self) -> str:
        """Its item in the SELECT list that turns `cells` into the table."""
        return f"{self.value(self.present)} AS {identifier(self.survey.name)}"


def typed_columns(surveys: Sequence[Survey], separator: str, notes: Notes) -> list[Typed]:
    habits = {survey.fits[0].spelling.choice for survey in surveys if len(survey.fits) == 1 and not survey.exact}
    markers = {marker for survey in surveys if survey.fits for marker in survey.markers}
    columns = []
    for survey in surveys:
        if survey.fits:
            typed = _converted(survey, _settle(survey, habits, separator, notes), notes)
        else:
            typed = _kept_as_text(survey, markers, notes)
        if typed.missing:
            cells = counted(sum(survey.markers[marker] for marker in typed.missing), "cell")
            notes.add(f"{listed(typed.missing)} was read as no value ({cells}).", column=survey.name)
        columns.append(typed)
    return columns


def _settle(survey: Survey, habits: Collection[str | None], separator: str, notes: Notes) -> Fit:
    """Between rival spellings, the file's other columns decide. If they cannot, its owner must."""
    first = survey.fits[0]
    if survey.disputed is None:
        return first
    if len(usual := [fit for fit in survey.fits if fit.spelling.choice in habits]) == 1:
        return usual[0]
    cell = f"{quoted(survey.disputed)} in column {quoted(survey.name)}"
    if first.spelling.kind == "date":
        raise Unreadable(
            f"{cell} could have the day or the month first. "
            "Upload it again with the option `date_order` set to dmy or mdy."
        )
    # Where the comma is the decimal mark, spreadsheets separate cells with semicolons.
    if "." in survey.disputed and not usual and separator != ";":
        if separator != ",":
            notes.add("the point was read as a decimal point; set `decimal` to ',' if it is not.", column=survey.name)
        return first
    raise Unreadable(
        f"{cell} could have a decimal mark or a thousands mark. "
        "Upload it again with the option `decimal` set to the file's decimal mark, '.' or ','."
    )


def _converted(survey: Survey, fit: Fit, notes: Notes) -> Typed:
    if macro := fit.spelling.macro:
        beyond_doubt = len(survey.fits) > 1 and survey.disputed is None
        how = f"values such as {{}} were read as {fit.type}." if beyond_doubt else _HOW_READ[macro]
        notes.add(how.format(quoted(fit.example)), column=survey.name)
    if fit.spelling.kind == "number" and looks_like_day_numbers(survey.name, survey.sample):
        notes.caution(
            "kept as numbers, which may be a spreadsheet's count of days since 1899-12-30.", column=survey.name
        )
    if symbol := symbol_of(survey.sample):
        notes.caution(f"the numbers are in {symbol}.", column=survey.name)
    if macro.endswith("_first") and not any(re.search(r"\d{4}", cell.partition(":")[0]) for cell in survey.sample):
        notes.add("years of two digits were read as 1969 to 2068, and as the last part of a date.", column=survey.name)
    return Typed(survey, fit, sorted(survey.markers))


def _kept_as_text(survey: Survey, markers_elsewhere: Collection[str], notes: Notes) -> Typed:
    if limits := survey.limits:
        notes.caution(
            f"kept as text, because of {counted(limits.cells, 'cell')} such as {quoted(limits.example)} beyond a "
            "limit of measurement. TRY_CAST would leave them out, which biases averages: decide what they count as.",
            column=survey.name,
        )
    elif code := next((cell for cell in survey.sample if re.fullmatch(r"0\d+", cell)), None):
        notes.caution(f"kept as text, so that codes such as {quoted(code)} keep their zeros.", column=survey.name)
    elif misfit := survey.misfit:
        odd = f"{counted(misfit.cells, 'cell')} such as {quoted(misfit.example)}"
        notes.caution(f"kept as text, because of {odd} that would not be a valid {misfit.kind}.", column=survey.name)
    elif looks_like_figures(survey.sample):
        notes.caution(f"kept as text, as {quoted(survey.sample[0])} is no plain number or date.", column=survey.name)
    if alike := _near_duplicates(survey.sample):
        notes.caution(f"{listed(alike)} look alike, and were kept as different values.", column=survey.name)
    missing = missing_in_text(survey.markers, markers_elsewhere, survey.sample)
    if "NA" in survey.markers and "NA" not in missing:
        notes.caution("'NA' was kept as text, since it may be a code and not a missing value.", column=survey.name)
    return Typed(survey, None, missing)


def _near_duplicates(sample: Sequence[str]) -> list[str]:
    """The first values that differ only in case, width or a final period, which would split a group in two."""
    seen: dict[str, str] = {}
    for cell in sample:
        if (first := seen.setdefault(unicodedata.normalize("NFKC", cell).casefold().rstrip("."), cell)) != cell:
            return [first, cell]
    return []
