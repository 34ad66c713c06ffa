"""Numerical methods on plain arrays. They know nothing of tables or graphs."""
