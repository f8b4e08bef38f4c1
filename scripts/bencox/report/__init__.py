"""Tables for people, and the page that gathers them."""
