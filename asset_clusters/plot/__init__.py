"""Pictures of a clustering, and a one-page report. Needs the extra `plot`."""

import lazy_loader

from asset_clusters.core.errors import InputError


class _MissingExtraError(InputError, ImportError):
    """An import error to a program, and one of the user's to put right to the command."""


try:
    import matplotlib  # noqa: F401
except ImportError:
    raise _MissingExtraError(
        "Pictures need the extra 'plot' of asset-clusters: pip install matplotlib"
    ) from None

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
