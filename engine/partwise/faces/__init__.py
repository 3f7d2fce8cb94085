"""Find the faces in a photo, and frame each as FER-2013 does."""

from partwise.faces.crops import face_crop
from partwise.faces.finder import find_faces

__all__ = ["face_crop", "find_faces"]
