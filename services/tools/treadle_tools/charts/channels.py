"""The rows of a common chart as the table `plotted`, with a column for each channel."""

from dataclasses import dataclass
from typing import Self

from treadle_contracts.values import Json
from treadle_tools.charts.drawing import MAX_MARKS, Drawing, drawable, label, left_out, records, scale_type
from treadle_tools.parquet import Field, Rows
from treadle_tools.workers.bounds import Mistake

MAX_CATEGORIES = 200
MAX_COLORS = 20


@dataclass(frozen=True)
class Channel:
    field: Field
    discrete: bool
    """Null is then a category, and not a reason to leave the row out."""

    @property
    def sql(self) -> str:
        if self.discrete:
            text = f"{self.field.sql}::VARCHAR"
            if self.field.kind == "time":  # date_trunc() gives a month as a timestamp.
                text = rf"regexp_replace({text}, ' 00:00:00(\+00)?$', '')"
            return f"coalesce({text}, '(missing)')"
        if self.field.continuous:
            return self.field.as_number + " * 1000" * (self.field.kind == "time")
        return drawable(self.field)

    @property
    def order(self) -> str:
        if not self.discrete:
            return "NULL"
        return self.field.sql if self.field.continuous else "row_number() OVER ()"


@dataclass(frozen=True)
class Plotted:
    """Beside each channel `c` is `c_order`, by which its categories sort. Times are milliseconds since 1970."""

    rows: Rows
    channels: dict[str, Channel]
    count: int

    @classmethod
    def of(cls, rows: Rows, **wanted: Channel | None) -> Self:
        channels = {name: channel for name, channel in wanted.items() if channel}
        cells = ", ".join(f"{each.sql} AS {name}, {each.order} AS {name}_order" for name, each in channels.items())
        present = " AND ".join(f"{name} NOT NULL" for name in channels)
        rows.all(f"CREATE TABLE plotted AS FROM (SELECT {cells} FROM rows) WHERE {present}")
        plotted = cls(rows, channels, *rows.one("SELECT count(*) FROM plotted"))
        if not plotted.count:
            raise Mistake(f"There is nothing to draw, since all rows have {plotted._lack}.")
        return plotted

    def categories(self, name: str, most: int) -> list[str]:
        """Numbers and times in order, and text as it first comes in the data."""
        found = self.rows.all(f"SELECT {name} FROM plotted GROUP BY 1 ORDER BY min({name}_order) LIMIT {most + 1}")
        if len(found) > most:
            advice = "Group them or keep the largest in a SELECT, or choose another column."
            raise Mistake(f'"{self.channels[name].field.name}" has more values than the {most} that fit. {advice}')
        return [category for (category,) in found]

    def encoding(self, name: str) -> Json:
        field, most = self.channels[name].field, MAX_COLORS if name == "color" else MAX_CATEGORIES
        encoding: Json = {"field": name, "title": label(field.name)}
        if not self.channels[name].discrete:
            guide = {"legend" if name == "color" else "axis": self._whole_ticks(name)} if field.whole else {}
            return encoding | {"type": scale_type(field)} | guide
        domain = self.categories(name, most)
        scheme = {"scheme": "tableau20"} if name == "color" and len(domain) > 10 else {}
        return encoding | {"type": "nominal", "scale": {"domain": domain, **scheme}}

    def marks(self, sql: str) -> list[Json]:
        if len(found := records(self.rows, sql)) > MAX_MARKS:
            advice = "Group the rows more coarsely in a SELECT, as with date_trunc() or round(), or sample them."
            raise Mistake(f"The chart would have more than the {MAX_MARKS:,} marks that can be drawn. {advice}")
        return found

    def drawing(self, title: str, values: list[Json], **spec: object) -> Drawing:
        warnings = left_out(self.rows.count - self.count, f"they have {self._lack}")
        return Drawing(spec={"data": {"values": values}, **spec}, title=title, rows=self.count, warnings=warnings)

    @property
    def _lack(self) -> str:
        return " or ".join(f"no {channel.field.name}" for channel in self.channels.values() if not channel.discrete)

    def _whole_ticks(self, name: str) -> Json:
        """Small whole numbers, such as years, read best with no comma and no halves."""
        low, high = map(int, self.rows.one(f"SELECT min({name}), max({name}) FROM plotted"))
        if max(-low, high) >= 3000:
            return {}
        # Over a short range Vega makes halves in spite of `tickMinStep`, and the format would round them.
        return {"format": "d"} | ({"values": [*range(low, high + 1)]} if high - low <= 16 else {"tickMinStep": 1})


def distinct(rows: Rows, field: Field) -> int:
    return int(rows.one(f"SELECT count(DISTINCT {field.sql}) FROM rows")[0])
