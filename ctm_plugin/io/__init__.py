"""Reading input files into tables and count matrices, with one module per file format."""
