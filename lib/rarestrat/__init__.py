"""How population structure fakes rare-variant associations, and what stops it."""

import lazy_loader

# Names load on first use, so a script pays only for what it calls. __init__.pyi lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
