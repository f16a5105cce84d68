"""Our estimators inside scikit-learn and skfolio, and cluster caps for any optimiser."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
