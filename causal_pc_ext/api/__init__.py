"""What users call. Each function checks its options once, and runs the phases."""
