"""Tests for columns of several types."""
