"""Training the CRNN. Inference imports nothing from here."""
