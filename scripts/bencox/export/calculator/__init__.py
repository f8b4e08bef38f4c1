"""A model as one web page that needs no network. See docs/calculator.md."""

from bencox.export.calculator.page import calculator_page

__all__ = ["calculator_page"]
