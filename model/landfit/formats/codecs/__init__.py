"""A module for each format, with `read(file)` and, if it can be written, `render(dataset)`."""
