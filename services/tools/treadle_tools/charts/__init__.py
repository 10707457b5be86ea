"""`chart`: Vega-Lite over a table, drawn as SVG and PNG."""
