"""What a graph and its table answer together: strengths, effects, and whether the one fits the other."""
