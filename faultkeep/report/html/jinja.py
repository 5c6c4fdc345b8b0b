"""The templates, and what they may call."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from faultkeep import __version__
from faultkeep.core.data import as_text
from faultkeep.core.text import clipped, counted
from faultkeep.report import data, timeline
from faultkeep.report import measures as measured
from faultkeep.report.html import graph, ledger, plots, story
from faultkeep.report.text import spelt
from faultkeep.stats.intervals import wilson
from faultkeep.stats.layers import LAYERS
from faultkeep.stats.snapshot import title
from faultkeep.stats.usage import dollars


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _shown(value: object) -> object:
    """Every value that a template prints comes through here before it is escaped, so none can be forgotten."""
    return spelt(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (as_text, clipped, counted, dollars, plots.duration, data.label, data.span, data.spread)
    environment.filters.update({one.__name__: one for one in filters}, thousands="{:,}".format, scenario=title)
    environment.globals.update(
        {"graph": graph, "ledger": ledger, "measured": measured, "plotting": plots, "story": story},
        timeline=timeline,
        lives=data.lives,
        wilson=wilson,
        LAYERS=LAYERS,
        RANKS=data.RANKS,
        VERSION=__version__,
    )
    return environment
