"""Classifiers of speeches and of sentences."""

from probvaa.extras import require

require("text", "A classifier")
