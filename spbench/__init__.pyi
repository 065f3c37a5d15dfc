# `python -m tools.generate` writes this file.
from spbench.files.commands.functions import convert as convert
from spbench.files.commands.functions import read as read
from spbench.files.commands.functions import write as write
from spbench.ops.arrays import csc_array as csc_array
from spbench.ops.arrays import csr_array as csr_array
from spbench.ops.bsr2csr import bsr2csr as bsr2csr
from spbench.ops.build import build as build
from spbench.ops.coo2csr import coo2csr as coo2csr
from spbench.ops.coosort import coosort as coosort
from spbench.ops.csr2bsr import csr2bsr as csr2bsr
from spbench.ops.csr2coo import csr2coo as csr2coo
from spbench.ops.csr2csc import csr2csc as csr2csc
from spbench.ops.csr2ell import csr2ell as csr2ell
from spbench.ops.csr2sell import csr2sell as csr2sell
from spbench.ops.csrsort import csrsort as csrsort
from spbench.ops.ell2csr import ell2csr as ell2csr
from spbench.ops.operator import operator as operator
from spbench.ops.rebuild import plan as plan
from spbench.ops.reduce import reduce as reduce
from spbench.ops.spgemm import spgemm as spgemm
from spbench.ops.spmm import spmm as spmm
from spbench.ops.spmv import spmv as spmv

__version__: str
