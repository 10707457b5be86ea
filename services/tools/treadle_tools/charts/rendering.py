"""Renders a drawing, in a worker, and makes sure that the image is only an image."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree

from treadle_contracts.values import Json
from treadle_tools.charts.drawing import Drawing
from treadle_tools.charts.theme import THEME
from treadle_tools.parquet import Rows, open_rows
from treadle_tools.workers.bounds import Mistake

D = TypeVar("D", bound=Drawing)

SVG, PNG = "figure.svg", "figure.png"
_MAX_PIXELS = 16_000_000
_SHAPES = {
    "svg", "g", "defs", "clipPath", "path", "rect", "line", "text", "tspan",
    "linearGradient", "radialGradient", "pattern", "stop",
}  # fmt: skip
_NOT_XML = re.compile(r"\\(?:u00[01].|ufff[ef]|[bf])|(\\.)")
"""JSON's escapes for what XML cannot hold, on which the renderer aborts. The group is any other escape."""
_OUTWARD = re.compile(r"url\((?!#)|\\", re.IGNORECASE)


def render(draw: Callable[[Rows], D], parquet: Path, folder: Path, memory_mb: int) -> D:
    """Leaves both images in `folder`. The drawing comes back without its spec."""
    import vl_convert

    with open_rows(parquet, folder, memory_mb) as rows:
        if not rows.count:
            raise Mistake("The data has no rows, so there is nothing to draw. Check its filters.")
        drawing = draw(rows)
    svg = _svg(drawing.spec, folder / "complaints")
    check_image(svg)
    (folder / SVG).write_text(svg, encoding="utf-8")
    (folder / PNG).write_bytes(vl_convert.svg_to_png(svg, scale=2))
    return replace(drawing, spec={})


def check_image(svg: str) -> None:
    """Comes before the PNG is made, since that step would open whatever the SVG names."""
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        values = (value for name, value in element.attrib.items() if not name.startswith("aria-"))
        if element.tag.rpartition("}")[2] not in _SHAPES or any(map(_OUTWARD.search, values)):
            raise Mistake("A chart may hold no link, image or outside reference. Take it out of the spec.")
    width, height = float(root.attrib["width"]), float(root.attrib["height"])
    if not 0 < width * height <= _MAX_PIXELS:
        raise Mistake(f"The chart would be {width:,.0f} by {height:,.0f} pixels. Show fewer categories, or set a size.")
    if not any(len(group) for group in root.iter() if "role-mark" in group.get("class", "")):
        raise Mistake("The chart came out empty. Check its filters, and that each field's type suits its values.")


def _svg(spec: Json, complaints: Path) -> str:
    import vl_convert

    written = _NOT_XML.sub(lambda escape: escape[1] or "\ufffd", json.dumps(spec))
    try:
        with _standard_error_to(complaints):
            svg = vl_convert.vegalite_to_svg(written, config=THEME, allowed_base_urls=[])
    except ValueError as error:
        reason = str(error).partition("\n")[2] or str(error)
    else:
        # Vega only logs an error in a transform, and draws what it had by then.
        if not (reason := complaints.read_text(errors="replace").partition("ERROR ")[2]):
            return svg
    reason = re.sub(r"\{.*\}", "", reason.partition("\n")[0])[:500]  # It may quote the spec, data and all.
    raise Mistake(f"Vega-Lite cannot draw this spec. Check its mark, channels and expressions. {reason}")


@contextmanager
def _standard_error_to(path: Path) -> Iterator[None]:
    before = os.dup(2)
    try:
        with path.open("wb") as file:
            os.dup2(file.fileno(), 2)
            yield
    finally:
        os.dup2(before, 2)
        os.close(before)
