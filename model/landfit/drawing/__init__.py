"""Shapes drawn on their images: into a `folder`, a `page` or a `film`, all with the same `pen`."""
