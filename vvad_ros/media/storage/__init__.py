"""The files that a bag is stored in, each read as far as it goes and never changed."""
