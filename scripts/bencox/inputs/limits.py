"""How much input bencox accepts."""

from bencox.errors import BencoxError

LIMITS = {
    "genes": 100_000,
    "patients": 100_000,
    "expression values": 200_000_000,
    "rows": 1_000_000,
    "columns": 1_000_000,
    "lines, with the empty ones": 2_100_000,  # a sheet saved with every row, and double spacing
    "characters in a line": 20_000_000,
    "bytes in a table": 4 * 10**9,
    "unpacked bytes": 20 * 10**9,
    "files in an archive": 100_000,
    "files in a folder": 100_000,
    "gene sets": 50_000,
    "bytes of gene sets": 100_000_000,
}


def check_limit(origin: str, what: str, count: int, needed: str = "patients and genes") -> None:
    if count > LIMITS[what]:
        raise BencoxError(
            f"{origin} is past the limit of {LIMITS[what]:,} {what}. "
            f"Keep only the {needed} that you need."
        )
