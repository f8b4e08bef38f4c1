"""The predictors, in the binary file that stan/kernel/design.hpp maps."""

import math
from pathlib import Path

import numpy as np

from bencox.arrays import Array
from bencox.prepare.design import Design

BLOCK_CELLS = 80_000  # a block and the one being fetched must both stay in cache
CACHED_CELLS = 4_000_000
LARGEST_CELL = 32_000  # leaves room in 16 bits for rounding


def tiling(columns: int) -> tuple[int, int, int]:
    """Panels, columns per panel, and rows per block."""
    panels = 4 if columns >= 1600 else 2 if columns >= 800 else 1
    width = 64 * math.ceil(max(columns, 1) / panels / 64)
    return panels, width, 8 * min(8, max(1, BLOCK_CELLS // (panels * width * 8)))


def reads_once(patients: int, columns: int) -> bool:
    """Whether the fused pass is faster. It does more arithmetic, to save a trip to memory."""
    return patients * columns > CACHED_CELLS


def rounded(panel: Array) -> tuple[Array, Array]:
    """Each column's unit, and 32-bit words that hold two cells each, as tiles.hpp unpacks them."""
    step = np.maximum(np.abs(panel).max(axis=0), 1e-12) / LARGEST_CELL
    runs = (panel / step).reshape(len(panel), -1, 2, 16)
    left = np.rint(runs[:, :, 0]).astype(np.int32) & 0xFFFF
    right = np.rint(runs[:, :, 1] - left / 2**16).astype(np.int32)
    return step / 2**16, right << 16 | left


def patient_columns(by_patient: tuple[Array, ...]) -> int:
    return 32 * math.ceil(max((own.shape[1] for own in by_patient), default=0) / 32)


def write_matrix(
    design: Design, directions: Array, by_patient: tuple[Array, ...], path: Path
) -> None:
    """Write the predictors, sorted into risk sets and cut into padded panels, then the leading
    directions (directions x features), and then any matrices that have a row for each patient."""
    order = design.risk_sets.order
    x = np.hstack([design.features, design.covariates], dtype=np.float32)
    panels, width, block_rows = tiling(x.shape[1])
    copies = []
    with path.open("wb") as file:
        for start in range(0, panels * width, width):
            part = x[order, start : start + width]
            panel = np.pad(part, [(0, -len(part) % block_rows), (0, width - part.shape[1])])
            panel.tofile(file)
            copies.append(rounded(panel))
        for parts in zip(*copies, strict=True):
            for part in parts:
                part.tofile(file)
        padding = [(0, -len(directions) % 8), (0, panels * width - directions.shape[1])]
        np.pad(directions.astype(np.float32), padding).tofile(file)
        for own in by_patient:
            padding = [(0, -len(own) % block_rows), (0, patient_columns(by_patient) - own.shape[1])]
            np.pad(own[order].astype(np.float32), padding).tofile(file)
