"""Who spoke when in a set of recordings: reading it, and working it out from their sound."""
