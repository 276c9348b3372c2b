"""From a rough pose to a shape, by a small network for each point."""
