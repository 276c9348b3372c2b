"""Shapes drawn on their images: into a `folder`, a `page` or a `video`, all with the same `pen`."""
