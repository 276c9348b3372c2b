"""What the codecs share: text, tables, the image finder, the grouping rule, point names and splits."""
