"""Tests that withstand outliers."""
