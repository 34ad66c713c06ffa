"""The algebra of partially directed graphs, on Boolean matrices."""
