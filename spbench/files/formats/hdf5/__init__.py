"""What the formats in HDF5 share: Binsparse, .h5ad, 10x and MATLAB 7.3."""
