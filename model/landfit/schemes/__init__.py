"""The built-in schemes, users' own TOML files, and schemes derived from others."""

from landfit.schemes.catalogue import BUILT_IN, built_in_named, load_scheme, restrict, scheme_from_names

__all__ = ["BUILT_IN", "built_in_named", "load_scheme", "restrict", "scheme_from_names"]
