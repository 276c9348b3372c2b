"""The editor: one task at a time, refitted after every drag, and saved as a sheet's verdicts are."""
