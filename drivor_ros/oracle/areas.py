"""Where on the map the ego's footprint is."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from drivor_ros.core.geometry import Array, rotate
from drivor_ros.oracle.scene import LANE_LAYERS, Scene

# The footprint's points: four corners, the two at the front first, then these.
_CENTRE, _REAR_AXLE = 4, 5
_POINTS = 6
_CORNER_BITS = 0b1111


@dataclass(frozen=True, eq=False)
class Areas:
    """For each of (N, steps) poses."""

    centre: Array  # (N, steps, 2) of the footprint
    straddling: Array  # corners in several lanes, and no lane holds all four
    off_road: Array  # some corner is on no road surface
    off_route: Array  # the centre is in no lane of the route
    centre_in_junction: Array
    axle_in_junction: Array


def footprint(poses: Array, ego_dims: Array) -> Array:
    """The points (..., 6, 2) of rear-axle poses: four corners, the centre and the rear axle."""
    width, front, back, _ = ego_dims
    left = width / 2
    corners = [(front, left), (front, -left), (-back, -left), (-back, left)]
    points = [*corners, ((front - back) / 2, 0.0), (0.0, 0.0)]
    return poses[..., None, :2] + rotate(points, poses[..., 2:3])


def locate(scene: Scene, poses: Array) -> Areas:
    points = footprint(poses, scene.ego_dims)
    x, y = points.reshape(-1, 2).T
    order = np.argsort(y)
    is_lane = np.isin(scene.map_layer, LANE_LAYERS)
    layers = np.stack(
        [~is_lane, is_lane & scene.map_on_route, scene.map_layer == "intersection", is_lane], 1
    )
    found = _sweep(x[order], y[order], order, scene.map_vertices, scene.map_offsets, layers)
    road, route, junction, lanes_touched, lanes_holding = found.reshape(5, *poses.shape[:-1])
    return Areas(
        centre=points[..., _CENTRE, :],
        straddling=(lanes_touched > 1) & (lanes_holding == 0),
        off_road=road & _CORNER_BITS != _CORNER_BITS,
        off_route=route & 1 << _CENTRE == 0,
        centre_in_junction=junction & 1 << _CENTRE != 0,
        axle_in_junction=junction & 1 << _REAR_AXLE != 0,
    )


@njit(cache=True)
def _sweep(
    x: Array, y: Array, order: Array, vertices: Array, offsets: Array, layers: Array
) -> Array:
    """Test the footprints' points, sorted by y, against every polygon.

    For each pose, returns a bit for each point in each of the first three layers, then how many
    polygons of the fourth hold any corner, and how many hold all four.
    """
    found = np.zeros((5, len(x) // _POINTS), np.int64)
    bits = np.zeros(len(x) // _POINTS, np.int64)
    inside = np.empty(len(x), np.int64)
    for polygon in range(len(layers)):
        count = _contained(x, y, vertices[offsets[polygon] : offsets[polygon + 1]], inside)
        for point in inside[:count]:
            bits[order[point] // _POINTS] |= 1 << order[point] % _POINTS
        for point in inside[:count]:
            pose = order[point] // _POINTS
            for layer in range(3):
                if layers[polygon, layer]:
                    found[layer, pose] |= bits[pose]
            if layers[polygon, 3]:
                found[3, pose] += bits[pose] & _CORNER_BITS != 0
                found[4, pose] += bits[pose] & _CORNER_BITS == _CORNER_BITS
            bits[pose] = 0
    return found


@njit(cache=True)
def _contained(x: Array, y: Array, ring: Array, inside: Array) -> int:
    """Fill `inside` with the points strictly within the ring, and return how many they are.

    Counts crossings of a ray towards +x. Sorting lets an edge visit only the points at its height.
    """
    west = east = ring[0, 0]
    south = north = ring[0, 1]
    for vertex in range(len(ring)):
        west, east = min(west, ring[vertex, 0]), max(east, ring[vertex, 0])
        south, north = min(south, ring[vertex, 1]), max(north, ring[vertex, 1])
    count = 0
    for point in range(_first_from(y, south), _first_from(y, north)):
        inside[count] = point
        count += west < x[point] < east
    heights = np.empty(count)
    for near in range(count):
        heights[near] = y[inside[near]]

    crossings = np.zeros(count, np.int64)
    on_edge = np.zeros(count, np.int64)
    for vertex in range(len(ring) if count else 0):
        x0, y0, x1, y1 = ring[vertex - 1, 0], ring[vertex - 1, 1], ring[vertex, 0], ring[vertex, 1]
        if y0 > y1:
            x0, y0, x1, y1 = x1, y1, x0, y0
        for near in range(_first_from(heights, y0), count):
            px, py = x[inside[near]], heights[near]
            if py > y1:
                break
            side = (x1 - x0) * (py - y0) - (y1 - y0) * (px - x0)
            crossings[near] += side > 0 and py < y1
            on_edge[near] += side == 0 and min(x0, x1) <= px <= max(x0, x1)

    kept = 0
    for near in range(count):
        inside[kept] = inside[near]
        kept += crossings[near] % 2 == 1 and on_edge[near] == 0
    return kept


@njit(cache=True)
def _first_from(ascending: Array, value: float) -> int:
    return int(np.searchsorted(ascending, value))
