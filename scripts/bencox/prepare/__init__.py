"""Everything that is decided on the training patients before a fit."""
