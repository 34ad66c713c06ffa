"""From the caller's cells to typed, checked columns."""
