"""What the codecs share: text, numbers, tables, XML, image paths and point names."""
