"""Finding objects in an image."""
