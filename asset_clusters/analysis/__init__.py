"""What comes after one clustering: its stability, its course in time, and its uses."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
