"""The report. These modules gather its facts, and `templates/` holds its words and its look."""

from asset_clusters.core.extras import require

require("jinja2", extra="plot")
