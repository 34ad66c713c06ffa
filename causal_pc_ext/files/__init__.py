"""Files in: delimited text, the formats of other programs, and matrices."""
