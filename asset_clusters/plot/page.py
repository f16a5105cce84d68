"""The report: one HTML page that needs nothing else."""

import base64
import html
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from asset_clusters.core.errors import InputError
from asset_clusters.core.text import printable
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.summary import ClusterRow
from asset_clusters.plot.evidence import scores, silhouettes
from asset_clusters.plot.matrices import SIZE, heatmap
from asset_clusters.plot.networks import network
from asset_clusters.plot.style import Inches, check_drawable, cluster_colours

_DPI = 130
_MOST_LISTED = 40
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 1000px;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; margin: 0 0 .4rem }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .4rem; border-bottom: 1px solid #ddd; break-after: avoid }
p { margin: .2rem 0 }
.note { color: #595959; font-size: .9rem; margin-bottom: .6rem }
img { display: block; max-width: 100%; margin: auto }
ul { background: #fff8e6; border-left: 3px solid #e69f00; margin: 0; padding: .6rem 2rem }
li, dd { white-space: pre-wrap }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: .9rem }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #eee; vertical-align: top;
         text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
th:last-child, td:last-child { text-align: left; white-space: normal; width: 100%;
                               min-width: 12rem; overflow-wrap: anywhere }
.swatch { display: inline-block; width: .8em; height: .8em; margin-right: .5em; border-radius: 2px;
          print-color-adjust: exact }
summary { color: #595959; cursor: pointer }
dl { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); gap: .2rem 1.5rem }
dt { color: #595959 }
dd { margin: 0; font: .85rem/1.7 ui-monospace, monospace }
"""


def report(
    result: Clusters,
    *,
    title: str = "Asset clusters",
    notices: Sequence[str] = (),
    settings: Mapping[str, str] = MappingProxyType({}),
) -> str:
    """One HTML page with the notices, the pictures, the groups and the settings.

    It holds no script, loads nothing, and needs neither pyplot nor a display. Write it as UTF-8.
    """
    check_drawable(result, "find_clusters or clusterise", Clusters)
    if isinstance(notices, str):
        raise InputError("notices must be a sequence of texts; put a single one in a list.")
    summary = result.summary()
    body = [f"<h1>{_text(title)}</h1>", *(f"<p>{_text(line)}</p>" for line in summary.headlines())]
    if notices:
        body += ["<h2>Notices</h2><ul>", *(f"<li>{_lines(line)}</li>" for line in notices), "</ul>"]
    overview, *evidence = _pictures(result)
    body += [overview, _groups(summary.clusters), *evidence]
    if settings:
        pairs = (
            f"<dt>{_text(key)}</dt><dd>{_lines(value)}</dd>" for key, value in settings.items()
        )
        body += ["<h2>Settings</h2><dl>", *pairs, "</dl>"]
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{_text(title)}</title><style>{_STYLE}</style></head><body>",
            *body,
            "</body></html>\n",
        ]
    )


def _text(value: object) -> str:
    return html.escape(printable(value))


def _lines(value: object) -> str:
    return "\n".join(map(_text, str(value).split("\n")))


def _names(assets: Iterable[object]) -> str:
    """Each name is set apart, so that one written from right to left cannot reorder the list."""
    return ", ".join(f"<bdi>{_text(asset)}</bdi>" for asset in assets)


def _groups(clusters: Sequence[ClusterRow]) -> str:
    header = ("Cluster", "Size", "Correlation", "Silhouette", "Members")
    rows = ["<tr>" + "".join(f"<th>{cell}</th>" for cell in header) + "</tr>"]
    for row in clusters:
        colour = to_hex(tuple(cluster_colours(row.cluster)))
        members, rest = _names(row.members[:_MOST_LISTED]), row.members[_MOST_LISTED:]
        if rest:
            members += f"<details><summary>{len(rest):,} more</summary>{_names(rest)}</details>"
        cells = (
            f'<span class="swatch" style="background: {colour}"></span>{row.cluster}',
            f"{row.size:,}",
            "-" if math.isnan(row.mean_correlation) else f"{row.mean_correlation:.2f}",
            f"{row.mean_silhouette:.2f}",
            members,
        )
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    note = "Means within each cluster. Members run from the most central to the least."
    return _section("Groups", note, f'<div class="scroll"><table>{"".join(rows)}</table></div>')


def _pictures(result: Clusters) -> Iterator[str]:
    figure = heatmap(result, figure=_figure(SIZE))
    note = "Each outlined square is a cluster. Where names are too many to fit, some are skipped."
    yield _picture("Heatmap", note, figure)
    if result.scores:
        scores(result, ax=(figure := _figure((10, 3.6))).add_subplot())
        note = "Higher is better. A flat top means that nearby counts would do about as well."
        yield _picture("Score by number of clusters", note, figure)
    if result.k > 1:
        silhouettes(result, ax=(figure := _figure((10, 7))).add_subplot())
        note = "An asset below zero is nearer to another cluster than to its own."
        yield _picture("Silhouettes", note, figure)
    if len(result.assets) > 1:
        network(result, ax=(figure := _figure((10, 7.5))).add_subplot())
        note = "The shortest links that connect all assets. A link's drawn length has no meaning."
        yield _picture("Minimum spanning tree", note, figure)


def _figure(size: Inches) -> Figure:
    return Figure(figsize=size, dpi=_DPI, layout="constrained")


def _picture(heading: str, note: str, figure: Figure) -> str:
    png = io.BytesIO()
    # Unlike savefig, this lays the figure out and draws it in one pass.
    FigureCanvasAgg(figure).print_png(png, metadata={"Software": None})  # type: ignore[no-untyped-call]
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return _section(heading, note, f'<img alt="{heading}" src="{source}">')


def _section(heading: str, note: str, content: str) -> str:
    return f'<h2>{heading}</h2><p class="note">{note}</p>{content}'
