"""Showing a photo to others: as slides, or as a report to send."""
