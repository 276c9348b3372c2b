"""The tables and queries behind the review sheet and the progress page."""
