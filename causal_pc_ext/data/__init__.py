"""From the caller's table to typed, checked columns in canonical order."""
