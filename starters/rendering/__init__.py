"""New pictures from a portrait: another expression, pose, light and background."""
