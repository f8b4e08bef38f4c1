"""One module for each part of the report. report/contents.py puts them in order."""
