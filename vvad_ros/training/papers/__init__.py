"""Training the papers' systems, as the papers do."""
