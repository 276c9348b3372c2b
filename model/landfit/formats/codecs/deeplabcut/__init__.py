"""DeepLabCut: a `project`'s folder, and `tables` of labels or predictions, stored as `text` or `hdf`."""
