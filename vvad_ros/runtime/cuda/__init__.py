"""The GPU's runtime, in torch."""
