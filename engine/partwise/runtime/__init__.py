"""Devices, precision, and every trick for speed. No other package makes private torch calls."""
