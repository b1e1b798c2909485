"""Where the task graph's boxes and arrows go.

Tasks stand on a grid, below what they wait for. A wide layer wraps, a chain winds to and fro, and
an arrow that skips a row runs between the columns, so that none crosses a box.
"""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from statistics import fmean
from typing import NamedTuple

After = Mapping[str, list[str]]


class Grid(NamedTuple):
    columns: int
    width: int  # of a box
    height: int
    gap: int  # between columns
    drop: int  # between rows
    letters: int  # of a task's id
    titled: bool


ROOMY = Grid(columns=5, width=184, height=52, gap=28, drop=36, letters=18, titled=True)
COMPACT = Grid(columns=8, width=112, height=26, gap=18, drop=20, letters=12, titled=False)
_MOST_IN_ROOMY = 30


class Cell(NamedTuple):
    row: int
    column: int


class Box(NamedTuple):
    x: int
    y: int
    arrows: list[str]  # the SVG paths that lead to it


class Graph(NamedTuple):
    grid: Grid
    width: int
    height: int
    boxes: dict[str, Box]


def _layers(after: After) -> list[list[str]]:
    sorter, layers = TopologicalSorter(after), []
    place = {task: number for number, task in enumerate(after)}
    sorter.prepare()
    while ready := sorter.get_ready():
        layers.append(sorted(ready, key=place.__getitem__))
        sorter.done(*ready)
    return layers


def _direct(after: After, layers: list[list[str]]) -> After:
    """Returns the prerequisites without those that others imply."""
    bit = {task: 1 << number for number, task in enumerate(after)}
    ancestors: dict[str, int] = {}
    direct = {}
    for task in (task for layer in layers for task in layer):
        implied = own = 0
        for each in after[task]:
            implied, own = implied | ancestors[each], own | bit[each]
        direct[task] = [each for each in after[task] if not implied & bit[each]]
        ancestors[task] = implied | own
    return direct


def _rows(wishes: dict[str, float], first: int, columns: int) -> dict[str, Cell]:
    """Places one layer in as many rows as it takes, each task near its wished-for column."""
    cells, tasks = {}, sorted(wishes, key=wishes.__getitem__)
    for row, start in enumerate(range(0, len(tasks), columns), first):
        line, column = tasks[start : start + columns], -1
        for number, task in enumerate(line):
            alike = sum(wishes[each] == wishes[task] for each in line)
            wish = int(wishes[task] - (alike - 1) / 2)
            column = min(max(wish, column + 1), columns - len(line) + number)
            cells[task] = Cell(row, column)
    return cells


def _cells(after: After, layers: list[list[str]], columns: int) -> dict[str, Cell]:
    """Places each task below its prerequisites, or beside the one before it in a chain."""
    cells: dict[str, Cell] = {}
    row, step = -1, 1
    for before, layer in zip([[], *layers], layers, strict=False):
        if len(before) == len(layer) == 1:
            column = cells[before[0]].column + step
            if not 0 <= column < columns:
                row, column, step = row + 1, column - step, -step
            cells[layer[0]] = Cell(row, column)
            continue
        starts_chain = len(layer) == len(layers[min(1, len(layers) - 1)]) == 1
        top = 0 if starts_chain else (columns - 1) / 2
        wishes = {task: fmean([cells[p].column for p in after[task]] or [top]) for task in layer}
        placed = _rows(wishes, row + 1, columns)
        cells |= placed
        row, step = max(cell.row for cell in placed.values()), 1
    left = min(cell.column for cell in cells.values())
    return {task: Cell(cell.row, cell.column - left) for task, cell in cells.items()}


def _corner(grid: Grid, cell: Cell) -> tuple[int, int]:
    x = grid.gap + cell.column * (grid.width + grid.gap)
    return x, grid.drop // 2 + cell.row * (grid.height + grid.drop)


def _arrow(grid: Grid, source: Cell, target: Cell) -> str:
    (x1, y1), (x2, y2) = _corner(grid, source), _corner(grid, target)
    if source.row == target.row:
        start, end = (x1 + grid.width, x2) if x1 < x2 else (x1, x2 + grid.width)
        return f"M{start} {y1 + grid.height // 2}H{end}"
    start, end, y1 = x1 + grid.width // 2, x2 + grid.width // 2, y1 + grid.height
    bend, tip = grid.drop // 2, grid.drop // 4
    if target.row == source.row + 1:
        return f"M{start} {y1}C{start} {y1 + bend} {end} {y1 + tip} {end} {y2 - tip}V{y2}"
    lane = x2 - grid.gap // 2 if x1 <= x2 else x2 + grid.width + grid.gap // 2
    return f"M{start} {y1}v{tip}H{lane}V{y2 - bend}H{end}V{y2}"


def lay_out(after: After) -> Graph:
    """Returns the drawing of the tasks, given each one's prerequisites."""
    grid = ROOMY if len(after) <= _MOST_IN_ROOMY else COMPACT
    layers = _layers(after)
    direct = _direct(after, layers)
    cells = _cells(direct, layers, grid.columns)
    boxes = {
        task: Box(*_corner(grid, cell), [_arrow(grid, cells[each], cell) for each in direct[task]])
        for task, cell in cells.items()
    }
    width = max(box.x for box in boxes.values()) + grid.width + grid.gap
    height = max(box.y for box in boxes.values()) + grid.height + grid.drop // 2
    return Graph(grid, width, height, boxes)
