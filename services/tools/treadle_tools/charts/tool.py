from functools import partial

from treadle_contracts.cards.figures import Chart
from treadle_contracts.tools import Ok
from treadle_contracts.values import storable
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.charts.arguments import Plot
from treadle_tools.charts.plotting import draw_chart
from treadle_tools.charts.studio import Studio, shown
from treadle_tools.sql.selector import Data


class ChartArguments(Plot):
    data: Data


def chart_tool(studio: Studio) -> Tool[ChartArguments]:
    async def run(arguments: ChartArguments, context: ToolContext) -> Ok:
        plot = Plot.model_validate(storable(arguments.model_dump()))
        _, figure = await studio.figure(arguments.data, partial(draw_chart, plot), context)
        return shown(Chart(**dict(figure)))

    return Tool(
        name="chart",
        description="Draw a chart for the user, as SVG and PNG.",
        arguments=ChartArguments,
        run=run,
        idempotent=True,
    )
