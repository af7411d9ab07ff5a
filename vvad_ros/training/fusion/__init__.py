"""Training the fusion network."""
