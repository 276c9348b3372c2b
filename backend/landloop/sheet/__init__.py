"""The review sheet: dealing fits out, drawing them, and writing the verdicts to Label Studio."""
