"""What the codecs share: text, tables, image paths, point names and splits."""
