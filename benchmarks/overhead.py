"""Prints what a suite of small matrices spends outside its cases, for docs/performance.md."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from standard import heading, row, tuples_of

from spbench.bench.report import json
from spbench.bench.report.cells import duration
from spbench.files.write.writing import write_matrix

MATRICES = 200
SUITES = {
    "csr2coo, `c` alone": 'op = "csr2coo"',
    "csr2coo, with SciPy": 'op = "csr2coo"\nbackends = ["c", "scipy"]',
    "every operation, `c` alone": 'op = "all"',
}

SUITE = (sys.executable, "-m", "spbench", "suite")

if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or result process would compile its modules
    heading(f"A suite of {MATRICES} small matrices", ["Suite", "Process", "Cases", "Outside"])
    with tempfile.TemporaryDirectory() as scratch:
        suite, out = Path(scratch, "suite.toml"), Path(scratch, "results.json")
        for n in range(100, 100 + 5 * MATRICES, 5):
            write_matrix(Path(scratch, f"{n}.mtx"), tuples_of(f"uniform:{n},{n},{8 * n}"))
        suite.write_text('matrices = "100.mtx"')
        subprocess.run([*SUITE, suite, "--json", out], check=True, capture_output=True)  # warms up
        for name, text in SUITES.items():
            suite.write_text(f'matrices = "*.mtx"\n{text}')
            out.unlink(missing_ok=True)
            start = perf_counter()
            subprocess.run([*SUITE, suite, "--json", out], check=True, capture_output=True)
            whole = perf_counter() - start
            inside = sum(
                {result.case: result.case_seconds or 0 for result in json.read(out)}.values()
            )
            row(name, duration(whole), duration(inside), f"{1 - inside / whole:.1%}")
