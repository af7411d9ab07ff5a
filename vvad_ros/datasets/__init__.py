"""Labelled recordings, and the mouth crops that are cut from them."""
