from partwise.explain.overlay import painted, smooth_regions

__all__ = ["painted", "smooth_regions"]
