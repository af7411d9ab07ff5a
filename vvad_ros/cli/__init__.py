"""The `vvad` command."""
