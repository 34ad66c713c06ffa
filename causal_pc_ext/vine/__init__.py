"""Correlation matrices from vine copulas (Vitale and Vicard). pyvinecopulib is imported only to fit one."""
