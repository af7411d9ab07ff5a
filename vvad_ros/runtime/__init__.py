"""Running networks on a device, and the cache that holds them."""
