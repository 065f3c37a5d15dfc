#spbench: shape 4 6 type fp64 base 0 pattern
# Unsorted, with a duplicate, an explicit zero, an empty row and an empty column.
0 0
0 1
0 4
1 0
1 2
3 1
