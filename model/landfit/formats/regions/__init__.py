"""Instances as Label Studio regions and back, in plain dicts. The service and the file format share this.

A region's id is `<instance id>:<what it is>`. Percentages run from the image's edge to its edge, so they
differ from shapes by half a pixel. A point outside the image is sent on the edge, with its true place in
`meta["outside"]`, which holds for as long as nobody moves it.
"""

from landfit.formats.regions.marks import owner_of
from landfit.formats.regions.reading import from_regions, read_regions
from landfit.formats.regions.tags import BOX_LABEL, OCCLUDED, Tags, vector_contours, vector_groups
from landfit.formats.regions.writing import to_regions

__all__ = [
    "BOX_LABEL",
    "OCCLUDED",
    "Tags",
    "from_regions",
    "owner_of",
    "read_regions",
    "to_regions",
    "vector_contours",
    "vector_groups",
]
