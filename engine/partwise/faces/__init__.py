"""Find the faces in a photo, and frame each as FER-2013 does. `cover`, which needs torch, is imported apart."""

from partwise.faces.crops import FACE_SIDE, face_crop
from partwise.faces.finding import DETAIL_SIDE, Search, find_faces, search
from partwise.faces.views import FaceView, cut_face, view_face
from partwise.images import Box

__all__ = [
    "DETAIL_SIDE",
    "FACE_SIDE",
    "Box",
    "FaceView",
    "Search",
    "cut_face",
    "face_crop",
    "find_faces",
    "search",
    "view_face",
]
