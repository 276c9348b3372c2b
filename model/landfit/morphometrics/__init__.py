"""What measuring specimens adds to a dataset: `curves` of semilandmarks, and `scales` in real units."""
