"""Network definitions, checkpoints and the shipped weights."""
