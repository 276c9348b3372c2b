"""Setting a project up, and adding images, labels and models to it."""
