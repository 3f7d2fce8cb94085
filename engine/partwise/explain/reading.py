from partwise.explain.inference import repaint

__all__ = ["repaint"]
