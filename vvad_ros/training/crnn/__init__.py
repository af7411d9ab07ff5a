"""Training our own model, the CRNN."""
