"""The algebra of graphs."""
