"""What `vvad run` can write."""
