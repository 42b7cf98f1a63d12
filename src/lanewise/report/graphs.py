"""Lays out a control-flow graph as a column, with back edges on its left and forward jumps on its right."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

LINE = 17  # the height of a line of text, in pixels
_LETTER = 7.3
_PADDING = 10
_GAP = 26  # between boxes
_LABEL = 58  # room beside the boxes for probabilities
_TRACK = 12
_PORT = 15  # between the ends of edges on one side of a box
_BESIDE_TEXT = 130  # for a line's number and the box's frequency


class Node(NamedTuple):
    lines: list[tuple[str, str]]  # each with its number in the source, if it has one
    frequency: float  # runs in one call
    edges: dict[int, float | None]  # to other nodes, by position, with their probabilities where they are known


class Box(NamedTuple):
    top: float
    height: float
    node: Node
    heat: float


class Arrow(NamedTuple):
    path: str
    head: str
    weight: float  # from 0 to 1
    probability: float | None
    label_at: tuple[float, float]
    is_back: bool


class Drawing(NamedTuple):
    width: float
    height: float
    left: float
    box_width: float
    boxes: list[Box]
    arrows: list[Arrow]


def heat(count: float, greatest: float) -> float:
    """From 0 to 1, on a scale that keeps an outer loop's lines visible beside an inner one's."""
    return round(math.sqrt(min(count / greatest, 1)), 3) if greatest else 0


def draw(nodes: Sequence[Node]) -> Drawing:
    edges = [(source, target) for source, node in enumerate(nodes) for target in node.edges]
    back = _tracks([(source, target) for source, target in edges if target <= source])
    forward = _tracks([(source, target) for source, target in edges if target > source + 1])
    ports: dict[tuple[int, bool], list[tuple[tuple[int, int], bool]]] = defaultdict(list)
    for tracks in (back, forward):
        _order_ports(tracks, tracks is back, ports)

    hottest, boxes, top = max(node.frequency for node in nodes), [], 1.0
    for position, node in enumerate(nodes):
        busiest = max(len(ports[position, is_back]) for is_back in (True, False))
        height = max(LINE * len(node.lines) + _PADDING, _PORT * (busiest + 1))
        boxes.append(Box(top, height, node, heat(node.frequency, hottest)))
        top += height + _GAP
    left = _LABEL + _TRACK * (max(back.values(), default=0) + 1)
    box_width = round(_LETTER * max(len(text) for node in nodes for _, text in node.lines) + _BESIDE_TEXT)

    def port(edge: tuple[int, int], is_start: bool) -> float:
        position = edge[0] if is_start else edge[1]
        ends, box = ports[position, edge in back], boxes[position]
        return round(box.top + box.height * (ends.index((edge, is_start)) + 1) / (len(ends) + 1), 1)

    arrows = []
    for edge in edges:
        node, box = nodes[edge[0]], boxes[edge[0]]
        if edge in back or edge in forward:
            side, sign, track = (left, -1, back[edge]) if edge in back else (left + box_width, 1, forward[edge])
            start, end = port(edge, True), port(edge, False)
            path = f"M{side} {start}H{side + sign * (_LABEL + _TRACK * track)}V{end}H{side + sign * 6}"
            head = f"M{side} {end}l{sign * 8} -4v8z"
            label_at = side + sign * 6.0, start + 12
        else:
            middle, bottom = left + box_width / 2, box.top + box.height
            path, head = f"M{middle} {bottom}v{_GAP - 6}", f"M{middle} {bottom + _GAP}l-4 -8h8z"
            label_at = middle + 9, bottom + _GAP / 2 + 3
        share = node.edges[edge[1]]
        weight = heat(node.frequency * (1 if share is None else share), hottest)
        arrows.append(Arrow(path, head, weight, share if len(node.edges) > 1 else None, label_at, edge in back))
    width = left + box_width + _LABEL + _TRACK * (max(forward.values(), default=0) + 1)
    return Drawing(width, top - _GAP + 2, left, box_width, boxes, arrows)


def _tracks(edges: list[tuple[int, int]]) -> dict[tuple[int, int], int]:
    """A vertical track for each edge, the short ones nearest to the boxes, so that nested edges don't cross."""
    tracks: dict[tuple[int, int], int] = {}
    for edge in sorted(edges, key=lambda each: abs(each[0] - each[1])):
        taken = [track for other, track in tracks.items() if min(other) <= max(edge) and min(edge) <= max(other)]
        tracks[edge] = min(set(range(len(taken) + 1)) - set(taken))
    return tracks


def _order_ports(
    tracks: dict[tuple[int, int], int], is_back: bool, ports: dict[tuple[int, bool], list[tuple[tuple[int, int], bool]]]
) -> None:
    """Down a box's side come the ends of edges that lie above it, inner ones first, and then those below."""
    ends = [(edge, is_start) for edge in tracks for is_start in (False, True)]

    def rank(end: tuple[tuple[int, int], bool]) -> tuple[int, int]:
        edge, is_start = end
        if edge[0] == edge[1]:
            return 1, is_start
        return (0, tracks[edge]) if is_start == is_back else (2, -tracks[edge])

    for edge, is_start in sorted(ends, key=rank):
        ports[edge[0] if is_start else edge[1], is_back].append((edge, is_start))
