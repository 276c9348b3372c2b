"""What a task can say to whoever opens it in Label Studio."""

BY_HAND = "Please correct by hand"
WAS_BLANK = "This came back because it was submitted blank. Place its points, or mark it unusable."
FLAGGED = "Flagged in a check. Please correct it and press Update."
