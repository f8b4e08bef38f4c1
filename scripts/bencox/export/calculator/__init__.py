"""A model as one web page that needs no network. See docs/export.md."""

from bencox.export.calculator.page import calculator_page

__all__ = ["calculator_page"]
