"""Pictures of a clustering, and a report in one HTML file. Needs the extra `plot`."""

import lazy_loader

from asset_clusters.core.extras import require

require("matplotlib", extra="plot")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
