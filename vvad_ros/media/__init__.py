"""Reading videos, bags, folders and cameras, and drawing on their images."""
