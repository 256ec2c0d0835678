"""Runs the plans of a library that `tilesmith build` wrote, on NumPy arrays and without copying them."""

from ._errors import Error, Status
from ._library import Layout, Library, Operands, Plan

__all__ = ["Error", "Layout", "Library", "Operands", "Plan", "Status"]
