"""Timings of the service, with a module for each table."""
