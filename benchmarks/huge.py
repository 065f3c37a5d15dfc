"""Transposes a piped matrix of more than 2^31 entries within 2 GB, and checks it with h5py:

    python benchmarks/huge.py FOLDER

It needs about 27 GB in FOLDER. Row i has an entry at each column j that equals i modulo 64, and
its value is 1 + (i + j // 64) % 9."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
from files import PEAK

STEP, PER_ROW, ROWS = 64, 2048, 1_049_600
COLS, COUNT = STEP * PER_ROW, ROWS * PER_ROW
COMMAND = PEAK + "from spbench.cli.main import main; main()"


def templates() -> list[np.ndarray]:
    """The lines of a row repeat every 64 * 9 rows, but for the seven digits of its number."""
    texts = (
        "".join(f"0000000 {STEP * k + i % STEP + 1:06} {1 + (i + k) % 9}\n" for k in range(PER_ROW))
        for i in range(STEP * 9)
    )
    return [np.frombuffer(text.encode(), np.uint8).reshape(PER_ROW, -1).copy() for text in texts]


def convert(output: Path) -> None:
    flags = "--transpose", "--type=int8", "--memory=2000000000"
    command = [sys.executable, "-c", COMMAND, "convert", "-", str(output), *flags]
    rows, start = templates(), time.perf_counter()
    free = least_free = shutil.disk_usage(output.parent).free
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdin.write(
            f"%%MatrixMarket matrix coordinate integer general\n{ROWS} {COLS} {COUNT}\n".encode()
        )
        for i in range(ROWS):
            lines = rows[i % len(rows)]
            np.ndarray(PER_ROW, "S7", lines, strides=lines.strides[:1])[:] = b"%07d" % (i + 1)
            job.stdin.write(lines.data)
        job.stdin.close()
        while job.poll() is None:
            least_free = min(least_free, shutil.disk_usage(output.parent).free)
            time.sleep(0.2)
        if job.returncode:
            raise SystemExit("the conversion failed")
        peak = int(job.stdout.read()) * 1024
    seconds, disk = time.perf_counter() - start, free - least_free
    print(f"{COUNT:,} entries took {seconds:.0f} s")
    print(f"{peak / 1e9:.2f} GB of memory, {disk / 1e9:.1f} GB of disk")


def check(output: Path) -> None:
    length = ROWS // STEP
    with h5py.File(output) as file:
        matrix = file["X"]
        is_right = matrix.attrs["encoding-type"] == "csr_matrix"
        is_right &= tuple(matrix.attrs["shape"]) == (COLS, ROWS)
        is_right &= np.array_equal(matrix["indptr"], np.arange(COLS + 1) * length)
        indices = np.arange(ROWS).reshape(length, STEP).T.ravel()
        values = [1 + (indices + k) % 9 for k in range(9)]
        for k in range(PER_ROW):
            span = slice(k * ROWS, (k + 1) * ROWS)
            is_right &= np.array_equal(matrix["indices"][span], indices)
            is_right &= np.array_equal(matrix["data"][span], values[k % 9])
    if not is_right:
        raise SystemExit("the result is wrong")
    print("every entry is right")


if __name__ == "__main__":
    path = Path(sys.argv[1], "huge.h5ad")
    try:
        convert(path)
        check(path)
    finally:
        path.unlink(missing_ok=True)
