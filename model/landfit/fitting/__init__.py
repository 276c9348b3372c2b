"""The fitters: the protocol that they follow, what they train on, and the deformable model with its parts."""
