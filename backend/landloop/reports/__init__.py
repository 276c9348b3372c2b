"""Where a project and its deployment stand, for the commands, the pages and the dataset card."""
