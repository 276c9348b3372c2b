"""Datasets in and out, over the records of `landfit.records`.

`codecs/` has a module for each format, and `catalogue` lists them. A codec turns its file into records,
and `common/assembly` makes samples of them. `reading` and `writing` do what else is the same for all.
`regions/` is Label Studio's results, which the service uses too.
"""

from landfit.formats.catalogue import FORMATS
from landfit.formats.common.instances import MODEL_LABELLED
from landfit.formats.common.report import Report
from landfit.formats.common.splits import only_split
from landfit.formats.listing import read_images, with_field
from landfit.formats.reading import read_dataset
from landfit.formats.writing import Summary, write_dataset

__all__ = [
    "FORMATS",
    "MODEL_LABELLED",
    "Report",
    "Summary",
    "only_split",
    "read_dataset",
    "read_images",
    "with_field",
    "write_dataset",
]
