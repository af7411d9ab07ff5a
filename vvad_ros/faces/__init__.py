"""Finding faces, following them, and cutting steady mouth crops."""
