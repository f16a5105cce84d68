"""Find which assets, strategies or features belong together, and how many groups there are."""

import lazy_loader

# The public names are listed once, in __init__.pyi, and each is imported on first use.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)

# Listing the subpackages would make `import *` and `help` need every extra.
__all__ = sorted(set(_names) - {"adapters", "analysis", "io", "plot", "testing"})


def __dir__() -> list[str]:
    return __all__.copy()
