"""Fills a template, with Matplotlib figures as images inside it."""

import base64
import hashlib
import io
from collections.abc import Callable

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave
from numpy.typing import ArrayLike

INK = "#1f4e79"
ACCENT = "#b3401a"


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("peephole.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def render(template: str, /, **values: object) -> str:
    return _environment.get_template(template).render(script_hash=_script_hash, **values)


def _script_hash(template: str) -> str:
    """Lets a page run that one script, and no other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(render(template).encode()).digest()).decode()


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


def raster(pixels: ArrayLike) -> str:
    """The address of a PNG image that holds these rows of red, green and blue bytes."""
    png = io.BytesIO()
    imsave(png, pixels, format="png", metadata={"Software": ""})
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
