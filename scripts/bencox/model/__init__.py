"""The one fitted-model type: its file, and its predictions."""
