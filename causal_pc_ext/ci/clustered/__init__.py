"""Tests for rows that come in clusters."""
