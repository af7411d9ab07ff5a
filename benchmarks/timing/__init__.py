"""The parts of `speed.py`. Each has a `measure(bench)`."""
