"""Charts and maps, read back from the labels that the SVG gives its marks."""

from functools import partial
from xml.etree import ElementTree

import pytest

from treadle_tools.charts.arguments import Plot
from treadle_tools.charts.plotting import draw_chart
from treadle_tools.charts.rendering import PNG, SVG, check_image, render
from treadle_tools.maps.arguments import Placing
from treadle_tools.maps.bases import key, load
from treadle_tools.maps.points import draw_points
from treadle_tools.maps.regions import draw_regions
from treadle_tools.parquet import open_rows
from treadle_tools.workers.bounds import Mistake

SALES = "FROM (VALUES ('b', 1, 'p'), ('a', 2, 'p'), ('a', 4, 'q'), (NULL, 8, 'q'), ('b', NULL, 'q')) t(shop, sold, x)"
MANY = "SELECT i AS a, i % 7 AS b FROM range(30000) t(i)"


def marks(svg):
    groups = (group for group in ElementTree.fromstring(svg).iter() if "role-mark" in group.get("class", ""))
    return [label for group in groups for mark in group if (label := mark.get("aria-label"))]


@pytest.fixture
def rendered(parquet, tmp_path):
    def run(draw, sql):
        drawing = render(draw, parquet(sql), tmp_path, 512)
        assert (tmp_path / PNG).read_bytes().startswith(b"\x89PNG")
        return marks((tmp_path / SVG).read_text()), drawing

    return run


@pytest.fixture
def chart(rendered):
    return lambda sql, **plot: rendered(partial(draw_chart, Plot(**plot)), sql)


@pytest.fixture
def drawn(parquet, tmp_path):
    """A drawing that is not rendered."""

    def run(draw, arguments, sql):
        with open_rows(parquet(sql), tmp_path, 512) as rows:
            return draw(arguments, rows)

    return run


def xy(x, y, **more):
    return {"mark": "bar", "encoding": {"x": {"field": x}, "y": {"field": y, **more}}}


def said(drawing, code):
    return " ".join(warning.message for warning in drawing.warnings if warning.code == code)


def test_bars_say_what_they_add_up_and_what_they_leave_out(chart):
    labels, drawing = chart(SALES, x="Shop", y="sold")
    assert labels == [f"shop: {shop}; Sum of sold: {n}" for shop, n in (("(missing)", 8), ("a", 6), ("b", 1))]
    assert (drawing.rows, said(drawing, "data_quality")) == (4, "Rows left out because they have no sold: 1.")
    assert "the sum of sold" in said(drawing, "aggregated")


def test_rows_that_need_no_grouping_keep_their_order(drawn):
    drawing = drawn(draw_chart, Plot(x="m", y="n"), "FROM (VALUES ('Jan', 1), ('Feb', 3), ('Mar', 2)) t(m, n)")
    assert (drawing.spec["encoding"]["x"]["scale"]["domain"], drawing.warnings) == (["Jan", "Feb", "Mar"], ())


@pytest.mark.parametrize(
    ("plot", "label"),
    [
        ({"kind": "bar", "x": "x", "y": "shop", "aggregate": "count"}, "Count of shop: 2"),
        ({"kind": "line", "x": "x", "y": "sold"}, "Mean of sold: 1.5"),
        ({"kind": "area", "x": "sold", "color": "x"}, "Rows: 1"),
        ({"kind": "pie", "x": "x"}, "Rows: 3"),
        ({"kind": "heatmap", "x": "x", "y": "shop", "color": "sold"}, "sold: 8"),
        ({"kind": "box", "x": "x", "y": "sold"}, "sold: 6"),
        ({"kind": "scatter", "x": "shop", "y": "sold", "color": "x"}, "shop: a; sold: 4; x: q"),
    ],
)
def test_each_kind_shows_the_right_numbers(chart, plot, label):
    assert label in " | ".join(chart(SALES, **plot)[0])


@pytest.mark.parametrize("name", ["a.b", "c[0]", "it's", 'say "x"', "back\\slash", "two\nlines", "<script>\x01"])
def test_any_column_name_works(chart, name):
    sql = 'SELECT \'<a href="x">\' AS k, 7 AS "{}"'.format(name.replace('"', '""'))
    for plot in ({"x": "k", "y": name}, {"spec": xy("k", name, aggregate="sum")}):
        [label] = chart(sql, **plot)[0]
        assert label.startswith('k: <a href="x">; ')
        assert label.endswith(": 7")


def test_a_spec_may_make_fields_of_its_own(chart):
    transform = [{"calculate": "datum['a.b'] * 2", "as": "twice"}, {"fold": ["twice", "c"]}]
    spec = xy("key", "value", type="quantitative") | {"transform": transform}
    assert chart('SELECT 2 AS "a.b", 3 AS c', spec=spec)[0] == ["key: twice; value: 4", "key: c; value: 3"]


@pytest.mark.parametrize(
    "plot",
    [
        {"x": "shop", "y": "solt"},
        {"x": "x", "y": "shop"},
        {"spec": {"layer": [xy("shop", "solt")]}},
        {"spec": xy("shop", "sold") | {"transform": [{"filter": "datum.solt > 1"}]}},
        {"spec": xy("x", "shop", aggregate="sum")},
    ],
)
def test_a_wrong_field_gets_alternatives(chart, plot):
    with pytest.raises(Mistake) as mistake:
        chart(SALES, **plot)
    assert mistake.value.hint.alternatives[0].label == "sold"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"data": {"url": "absent.csv"}}, "no `url`"),
        ({"encoding": {"href": {"field": "shop"}}}, "no `url`"),
        ({"data": {"values": [{"shop": "z"}]}}, "Leave `data`"),
        ({"mark": {"type": "bar", "fill": "url(absent.svg#a)"}}, "outside reference"),
        ({"mark": "nonsense"}, "cannot draw"),
        ({"transform": [{"calculate": "datum.shop.a.b", "as": "c"}]}, "cannot draw"),
        ({"transform": [{"filter": "false"}]}, "empty"),
        ({"width": 100_000}, "pixels"),
        (xy("shop", "sold", type="temporal"), "misread as a time"),
    ],
)
def test_a_spec_that_cannot_give_a_true_and_closed_image_is_refused(chart, spec, words):
    with pytest.raises(Mistake, match=words):
        chart(SALES, spec=xy("shop", "sold") | spec)


@pytest.mark.parametrize("element", ["<script/>", "<a/>", "<image/>", "<foreignObject/>"])
def test_an_image_holds_only_shapes_and_text(element):
    with pytest.raises(Mistake, match="no link"):
        check_image(f'<svg width="1" height="1">{element}</svg>')


@pytest.mark.parametrize("plot", [Plot(kind="histogram", x="a"), Plot(kind="scatter", x="a", y="b")])
def test_many_rows_are_all_counted(drawn, plot):
    assert sum(cell["rows"] for cell in drawn(draw_chart, plot, MANY).spec["data"]["values"]) == 30000


@pytest.mark.parametrize("plot", [Plot(kind="line", x="a", y="b"), Plot(spec=xy("a", "b")), Plot(kind="pie", x="a")])
def test_too_many_marks_are_refused(drawn, plot):
    with pytest.raises(Mistake, match="SELECT"):
        drawn(draw_chart, plot, MANY)


@pytest.mark.parametrize(
    ("base", "name", "spellings"),
    [
        ("world", "United States of America", ["US", "usa", "U.S.A.", "840", "the United States"]),
        ("world", "Côte d'Ivoire", ["Cote d Ivoire", "Ivory Coast", "CIV"]),
        ("world", "Australia", ["036", "36.0", "AU"]),
        ("world", "Saint Lucia", ["St. Lucia"]),
        ("us_states", "California", ["ca", "06", "6", "US-CA"]),
    ],
)
def test_a_region_is_known_by_its_names_and_codes(base, name, spellings):
    regions = load(base).regions()
    assert {regions[key(spelling)] for spelling in spellings} == {name}


def test_regions_add_up_across_spellings_and_the_unmatched_are_named(rendered):
    sql = "FROM (VALUES ('TX', 1), ('Texas', 2), ('Ohio', 5), ('Calfornia', 9), (NULL, 1)) t(state, n)"
    labels, drawing = rendered(partial(draw_regions, Placing(region="state", color="n")), sql)
    assert sorted(labels) == ["Sum of n: 3; region: Texas", "Sum of n: 5; region: Ohio"]
    assert (drawing.shows, drawing.rows) == ("us_states", 3)
    assert '"Calfornia" (perhaps California): 1' in said(drawing, "no_match")


def test_regions_that_fit_both_maps_need_a_base_and_those_that_fit_none_are_a_warning(drawn):
    with pytest.raises(Mistake, match="`base`"):
        drawn(draw_regions, Placing(region="r"), "SELECT unnest(['CA', 'Georgia']) AS r")
    assert drawn(draw_regions, Placing(region="r", color="r", base="world"), "SELECT 'CA' AS r").rows == 1
    assert "Atlantis" in said(drawn(draw_regions, Placing(region="r"), "SELECT 'Atlantis' AS r"), "no_match")


@pytest.mark.parametrize(
    ("points", "count", "words"),
    [
        ("(40.7, -74), (40.8, -73.9), (40.6, -74.1), (42.4, -71.1)", 4, ""),
        ("(-17, 179), (-17, -179), (-18, 178), (-16, 181)", 4, ""),
        ("(40.7, -74), (0, 0)", 1, "at 0, 0"),
        ("(-122.4, 37.8), (95, 400)", 0, "out of range: 2. With latitude and longitude swapped, 1"),
        ("(-74, 40.7), (-73.9, 40.8)", 2, "near a pole"),
        ("(40.7, -74), (40.8, -73.9), (40.6, -74.1), (-74, 40.7)", 4, "swapped, 1 of them would not be"),
    ],
)
def test_coordinates_that_cannot_be_right_are_pointed_out(drawn, points, count, words):
    drawing = drawn(draw_points, Placing(latitude="a", longitude="b"), f"FROM (VALUES {points}) t(a, b)")
    found = said(drawing, "geo_incoherence")
    assert (drawing.rows, words in found, bool(found)) == (count, True, bool(words))


def test_many_points_become_cells_that_count_them_all(drawn):
    drawing = drawn(draw_points, Placing(latitude="a", longitude="b"), f"SELECT 1 + a / 1000 AS a, b FROM ({MANY})")
    assert sum(cell["rows"] for cell in drawing.spec["layer"][-1]["data"]["values"]) == drawing.rows == 30000


def test_a_few_years_are_each_labelled_once(chart, tmp_path):
    chart("SELECT 2007 + i AS year, 0.5 AS n FROM range(3) t(i)", kind="line", x="year", y="n")
    texts = [text.text for text in ElementTree.parse(tmp_path / SVG).iterfind(".//{*}text")]
    assert [text for text in texts if text.startswith("200")] == ["2007", "2008", "2009"]


def test_bars_of_one_colour_each_stand_alone_and_months_have_no_time(drawn):
    sql = "SELECT date_trunc('month', make_date(2031, i, 9)) AS m, i, i % 2 AS odd FROM range(1, 3) t(i)"
    encoding = drawn(draw_chart, Plot(x="m", y="i", color="odd"), sql).spec["encoding"]
    assert (encoding["x"]["scale"]["domain"], "xOffset" in encoding) == (["2031-01-01", "2031-02-01"], False)


def test_a_stacked_area_is_zero_where_its_series_has_no_row(chart, tmp_path):
    sql = "SELECT DATE '2031-01-01' + i::INTEGER AS day, g FROM range(3) t(i), range(2) u(g) WHERE (i, g) <> (1, 1)"
    chart(sql, kind="area", x="day", color="g")
    areas = ElementTree.parse(tmp_path / SVG).iterfind(".//*[@aria-roledescription='area mark']")
    assert [area.get("d").count("L") for area in areas] == [5, 5]


def test_the_world_banks_names_are_known():
    regions = load("world").regions()
    names = ["Egypt, Arab Rep.", "Iran, Islamic Rep.", "Lao PDR", "Hong Kong SAR, China", "West Bank and Gaza"]
    assert [regions[key(name)] for name in names] == ["Egypt", "Iran", "Laos", "Hong Kong", "Palestine"]
