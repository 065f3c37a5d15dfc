"""AnnData's .h5ad, which holds cells by genes.

Matrices and text are read and written through h5py, by AnnData's on-disk specification. Importing
anndata itself takes longer than converting ten million entries, so only other annotations need it.
"""

from spbench.files.formats.h5ad.headings import fit_labels
from spbench.files.formats.h5ad.reader import is_anndata, outline, read
from spbench.files.formats.h5ad.rest import rest_of
from spbench.files.formats.h5ad.writer import write
from spbench.files.formats.hdf5.files import load_h5py as load_extra

__all__ = ["fit_labels", "is_anndata", "load_extra", "outline", "read", "rest_of", "write"]
