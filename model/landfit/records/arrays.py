"""Short names for the types of arrays and sizes."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Shape: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Complexes: TypeAlias = NDArray[np.complex128]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Pixels: TypeAlias = NDArray[np.uint8]
Size: TypeAlias = tuple[int, int]
"""An image's width and height."""
