"""What is looked at before any test: the canonical order, degenerate columns, gaps and dependent rows."""
