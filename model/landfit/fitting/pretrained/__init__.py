"""Finding objects and their points with a small head on a frozen, pretrained backbone."""
