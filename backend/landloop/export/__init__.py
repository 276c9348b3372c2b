"""A project's finished work as a dataset."""
