"""Comparing who spoke when in a recording with what is expected."""
