"""Starts loopcraft's observer in each Python process of a gate, then the user's own sitecustomize.

Every version of Python reads this file, so it keeps to what Python 2 accepts too.
"""

import os
import sys

this_module = sys.modules[__name__]
folder = os.path.dirname(os.path.abspath(__file__))

# If loopcraft itself runs inside a gate, two of these files load, and only the first one observes.
if sys.version_info >= (3, 7) and "loopcraft_gate" not in sys.modules:
    # Under `python -B`, each process would compile the observer again.
    writes_no_bytecode = sys.dont_write_bytecode
    if not getattr(sys, "pycache_prefix", None):
        sys.dont_write_bytecode = False
    try:
        from loopcraft_gate import startup

        startup.start()
    finally:
        sys.dont_write_bytecode = writes_no_bytecode

sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]

del sys.modules[__name__]
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault("sitecustomize", this_module)
