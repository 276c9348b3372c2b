"""Opening HDF5 files, whose arrays can be far larger than the file, or lie in other files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from landfit.formats.common.text import MAX_FILE_BYTES, fault


@contextmanager
def opened(path: Path, read_in_parts: Callable[[str], bool] = lambda name: False) -> Iterator[Any]:
    """The file, if it stands alone and its arrays fit our limit, but for those that are never read whole."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            links, size = dict[str, Any](), 0
            file.visititems_links(links.__setitem__)
            for name, link in links.items():
                item = file[name] if isinstance(link, h5py.HardLink) else None
                is_array = isinstance(item, h5py.Dataset)
                if isinstance(link, h5py.ExternalLink) or (
                    item and is_array and (item.external or item.is_virtual)
                ):
                    raise fault(path, None, f"its {name[:40]} is kept in another file, which is not read")
                if item and is_array and item.shape:
                    size += item.nbytes // (item.shape[0] or 1) if read_in_parts(name) else item.nbytes
            if size > MAX_FILE_BYTES:
                raise fault(path, None, f"its arrays are larger than {MAX_FILE_BYTES >> 30} GB")
            yield file
    except (OSError, RuntimeError, SystemError) as error:
        raise fault(path, None, f"it is damaged, or not an HDF5 file ({str(error)[:100]})") from error
