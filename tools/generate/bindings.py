"""The module through which Python calls C. Parsing it at build time spares every command that."""

import re
from pathlib import Path

import cffi


def write_bindings(csrc: Path, path: Path) -> None:
    header = (csrc / "include/spbench.h").read_text()
    ffi = cffi.FFI()
    ffi.cdef((csrc / "runtime/bindings.h").read_text())
    for_plugins = r"#define SPBENCH_PLUGIN_VERSION \d+|typedef struct \{.*?\} \w+;"
    ffi.cdef("\n".join(re.findall(for_plugins, header, re.S)))
    for conversion in re.findall(r"spbench_status (spbench_\w+_i\d\d\(.*?\);)", header, re.S):
        # Python passes untyped buffers.
        ffi.cdef("int " + re.sub(r"int\d\d_t \*|spbench_handle ", "void *", conversion))
    ffi.set_source("spbench_bindings", None)
    path.parent.mkdir(parents=True, exist_ok=True)
    ffi.emit_python_code(str(path))
