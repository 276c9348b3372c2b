"""A module for each format, with `read(path, scheme)` and, if it can be written, `render(dataset)`."""
