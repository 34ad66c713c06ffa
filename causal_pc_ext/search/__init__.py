"""The search for the skeleton, and its repairs."""
