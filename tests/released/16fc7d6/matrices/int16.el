#spbench: shape 4 6 type int16 base 0
# Unsorted, with a duplicate, an explicit zero, an empty row and an empty column.
0 0 1
0 1 1024
0 4 3
1 0 -7
1 2 0
3 1 -2
