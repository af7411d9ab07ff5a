"""Training and scoring every system on one set, beside the papers' own figures."""
