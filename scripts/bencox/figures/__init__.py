"""Figures, drawn from tables and predictions."""
