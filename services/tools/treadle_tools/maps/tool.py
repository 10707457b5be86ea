from functools import partial

from treadle_contracts.cards.figures import MapDisplay
from treadle_contracts.tools import Ok
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.charts.studio import Studio, shown
from treadle_tools.maps.arguments import Placing
from treadle_tools.maps.points import draw_points
from treadle_tools.maps.regions import draw_regions
from treadle_tools.sql.selector import Data


class MapArguments(Placing):
    data: Data


def map_tool(studio: Studio) -> Tool[MapArguments]:
    async def run(arguments: MapArguments, context: ToolContext) -> Ok:
        draw = partial(draw_regions if arguments.region else draw_points, Placing(**dict(arguments)))
        drawing, figure = await studio.figure(arguments.data, draw, context)
        return shown(MapDisplay(**dict(figure), shows=drawing.shows, credit=drawing.credit))

    return Tool(
        name="map",
        description="Draw a map of points, countries or US states for the user, as SVG and PNG.",
        arguments=MapArguments,
        run=run,
        idempotent=True,
    )
