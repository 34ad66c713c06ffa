"""The additive test: each column becomes a few terms, and every question is answered from their products."""
