"""The piecewise affine warp that takes a shape's pixels to the mean shape."""

from functools import cached_property
from typing import Self

import numpy as np

from landfit.fitting.compiled import kernel
from landfit.fitting.geometry import as_complex, as_points, closeness, pose_projection
from landfit.fitting.pixels.pyramid import Window, bilinear
from landfit.fitting.storage import stored
from landfit.records import Complexes, Doubles, Floats, Indices, Shape

RIM = 24  # How many vertices ring the shape. They put the outline's edges inside, and give a line an area.
NEARBY = 3.0  # The reach, in frame pixels, of the texture that speaks for a point.
NEARBY_PIXELS = 64


@stored("mesh", "mean anchors offsets triangles owners weights neighbours")
class Mesh:
    """Triangles over the mean shape and its rim. A texture is a vector of the P pixels that they cover."""

    mean: Shape
    anchors: Indices
    """For each vertex, the point that it follows. The first N vertices are the points."""
    offsets: Shape
    """From each vertex's anchor to the vertex, in the mean shape."""
    triangles: Indices
    owners: Indices
    """(P,) the triangle of each pixel."""
    weights: Floats
    """(P, 3) barycentric coordinates."""
    neighbours: Indices
    """(P, 4) the pixels to the left, to the right, above and below; at the edge, the pixel itself."""

    def __post_init__(self) -> None:
        """The kernels trust these indices, and a model file may come from anyone."""
        for indices, shape, count in (
            (self.triangles, (len(self.triangles), 3), len(self.anchors)),
            (self.owners, self.weights.shape[:1], len(self.triangles)),
            (self.neighbours, (len(self), 4), len(self)),
        ):
            if indices.shape != shape or indices.min() < 0 or indices.max() >= count:
                raise ValueError("The mesh's indices are out of range.")

    @classmethod
    def over(cls, mean: Shape, margin: float) -> Self:
        """The mesh whose rim lies `margin` pixels outside the convex hull of `mean`."""
        from scipy.spatial import Delaunay  # Slow to import, and fitting needs none.

        outward = as_points(np.exp(2j * np.pi * (np.arange(RIM) + 0.5) / RIM))
        anchors = np.r_[np.arange(len(mean)), (outward @ mean.T).argmax(axis=1)]
        offsets = np.vstack([np.zeros_like(mean), margin * outward])
        mesh = Delaunay(mean[anchors] + offsets)
        (left, top), (right, bottom) = np.floor(mesh.min_bound) - 1, np.ceil(mesh.max_bound) + 2
        grid = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1)
        owners = mesh.find_simplex(grid)
        rows, columns = np.nonzero(owners >= 0)
        own, numbers = np.arange(len(rows)), np.full(owners.shape, -1)
        numbers[rows, columns] = own
        beside = numbers[np.add.outer(rows, (0, 0, -1, 1)), np.add.outer(columns, (-1, 1, 0, 0))]
        affine = mesh.transform[owners[rows, columns]]
        weights = np.einsum("pij,pj->pi", affine[:, :2], grid[rows, columns] - affine[:, 2])
        return cls(
            mean,
            anchors,
            offsets,
            mesh.simplices.astype(np.intp),
            owners[rows, columns].astype(np.intp),
            np.c_[weights, 1 - weights.sum(axis=1)].astype(np.float32),
            np.where(beside < 0, own[:, None], beside),
        )

    def __len__(self) -> int:
        return len(self.owners)

    def vertices(self, points: Shape) -> Shape:
        """The vertices of shapes (..., N, 2). The rim turns and grows with its shape, so this is linear."""
        flat = as_complex(points)
        turn = (flat @ self._turning)[..., None]
        return as_points(flat.take(self.anchors, axis=-1) + turn * as_complex(self.offsets))

    def sample(self, window: Window, points: Shape) -> Floats:
        """The texture under `points`."""
        texture = np.empty(len(self), np.float32)
        corners = (self.vertices(points) - window.origin).astype(np.float32).take(self.triangles, axis=0)
        _sample(window.values, corners, self.owners, self.weights, texture)
        return texture

    def compose(self, points: Shape, moves: Shape) -> Shape:
        """Where the warp to `points` takes the mean shape's points after they make small `moves`.

        Each move goes through the mean affine map of the triangles that meet at its point.
        """
        composed = points.copy()
        _carry(self._rest, self.vertices(points), self.triangles, moves, composed)
        return composed

    def spread(self, values: Doubles) -> Floats:
        """Values at the vertices (V, ...), interpolated to the pixels (P, ...)."""
        at_corners = values.astype(np.float32)[self.triangles[self.owners]]
        return np.asarray(np.einsum("pc,pc...->p...", self.weights, at_corners))

    def near_points(self, texture: Floats) -> Doubles:
        """A texture's mean round each point."""
        pixels, shares = self._surroundings
        return np.asarray(np.vecdot(texture.take(pixels), shares))

    @cached_property
    def places(self) -> Shape:
        """Where each pixel lies in the frame."""
        return np.rint(self.spread(self._rest), dtype=np.float64)

    @cached_property
    def _rest(self) -> Shape:
        return self.mean[self.anchors] + self.offsets

    @cached_property
    def _turning(self) -> Complexes:
        return np.asarray(pose_projection(self.mean)[0])

    @cached_property
    def _surroundings(self) -> tuple[Indices, Doubles]:
        nearness = closeness(self.mean, self.places, NEARBY)
        pixels = np.argsort(-nearness)[:, :NEARBY_PIXELS]
        shares = np.take_along_axis(nearness, pixels, axis=1)
        return np.ascontiguousarray(pixels), shares / shares.sum(axis=1, keepdims=True)


@kernel
def _sample(image: Floats, corners: Floats, owners: Indices, weights: Floats, texture: Floats) -> None:
    """Bilinear interpolation at each pixel's place in its triangle. `corners` is (T, 3, 2)."""
    for pixel in range(len(texture)):
        owner = np.uint64(owners[pixel])
        x = y = np.float32(0)
        for corner in range(3):
            x += weights[pixel, corner] * corners[owner, corner, 0]
            y += weights[pixel, corner] * corners[owner, corner, 1]
        texture[pixel] = bilinear(image, x, y)


@kernel
def _carry(rest: Shape, warped: Shape, triangles: Indices, moves: Shape, points: Shape) -> None:
    """Add to each point its move, times the area-weighted mean Jacobian of its triangles."""
    carried, areas = 1e-6 * moves, np.full(len(points), 1e-6)  # A point in no triangle moves as it is told.
    for a, b, c in triangles:
        ux, uy = rest[b, 0] - rest[a, 0], rest[b, 1] - rest[a, 1]
        vx, vy = rest[c, 0] - rest[a, 0], rest[c, 1] - rest[a, 1]
        area = ux * vy - uy * vx
        for point in (a, b, c):
            if point < len(points):
                along_u = np.sign(area) * (moves[point, 0] * vy - moves[point, 1] * vx)
                along_v = np.sign(area) * (moves[point, 1] * ux - moves[point, 0] * uy)
                areas[point] += abs(area)
                for axis in range(2):
                    carried[point, axis] += along_u * (warped[b, axis] - warped[a, axis])
                    carried[point, axis] += along_v * (warped[c, axis] - warped[a, axis])
    for point in range(len(points)):
        for axis in range(2):
            points[point, axis] += carried[point, axis] / areas[point]
