"""Images as fitting reads them: pyramids, warps, orientation features and training crops."""
