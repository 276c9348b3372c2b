"""The review sheet: assigning fits, drawing them, and writing the verdicts to Label Studio."""
