"""What shapes are likely, and the solver that weighs this against the image and the pins."""
