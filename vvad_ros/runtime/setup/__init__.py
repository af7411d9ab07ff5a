"""Filling the model cache: downloading, importing and exporting the networks."""
