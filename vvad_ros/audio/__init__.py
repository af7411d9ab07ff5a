"""Sound: decoding it, and finding voices in it."""
