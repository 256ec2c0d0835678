"""Runs the plans of a library that `tilesmith build` wrote, on NumPy arrays and without copying them."""

from ._api import Error, Status
from ._layout import Layout, Operands
from ._plan import Library, Plan

__all__ = ["Error", "Layout", "Library", "Operands", "Plan", "Status"]
