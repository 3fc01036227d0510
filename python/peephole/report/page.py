"""Fills a template, with Matplotlib figures as images inside it."""

import base64
import io
from collections.abc import Callable

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK = "#1f4e79"
ACCENT = "#b3401a"


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("peephole.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template(template).render(**values)


def picture(draw: Callable[[Axes], None], width: float, height: float) -> str:
    """The address of an SVG image that holds its own data. Sizes are in inches."""
    # A dollar sign in a user's name for something is no formula.
    with matplotlib.rc_context({"text.parse_math": False, "svg.hashsalt": "peephole"}):
        figure = Figure((width, height), layout="constrained")
        axes = figure.add_subplot()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
