"""The score-based search that repairs PC's errors."""
