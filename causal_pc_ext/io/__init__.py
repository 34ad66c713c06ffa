"""Files in; exports and pictures out."""
