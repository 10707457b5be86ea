"""How figures look, unless a spec's own `config` says otherwise."""

from treadle_contracts.values import Json
from treadle_tools.charts.drawing import HEIGHT, WIDTH

BLUE, INK, GREY = "#3b76af", "#1f2933", "#52606d"

THEME: Json = {
    "background": "white",
    "padding": 16,
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "view": {"stroke": None, "continuousWidth": WIDTH, "continuousHeight": HEIGHT},
    "mark": {"color": BLUE},
    "title": {"anchor": "start", "fontSize": 17, "color": INK, "subtitleColor": GREY, "offset": 14, "limit": 900},
    "axis": {
        "labelFontSize": 12,
        "labelColor": GREY,
        "labelLimit": 260,
        "titleFontSize": 13,
        "titleFontWeight": "normal",
        "titleColor": INK,
        "titlePadding": 10,
        "gridColor": "#e9edf1",
        "domainColor": "#b8c2cc",
        "tickColor": "#b8c2cc",
    },
    "axisQuantitative": {"tickCount": 8},
    "legend": {"labelFontSize": 12, "labelColor": GREY, "titleFontSize": 13, "titleFontWeight": "normal"},
    "range": {"heatmap": {"scheme": "blues"}, "ramp": {"scheme": "viridis"}},
}
