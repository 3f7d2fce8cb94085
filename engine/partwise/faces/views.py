"""One face as a model should see it: upright, and from the sharpest copy of the photo that it needs."""

from typing import NamedTuple

from PIL import Image

from partwise.faces.crops import FACE_SIDE, check_inside, face_crop, finish, is_fer_image
from partwise.faces.detector import Detector
from partwise.faces.finding import DETAIL_SIDE, Enlarge
from partwise.faces.geometry import cut, scaled, side_of
from partwise.faces.pose import level
from partwise.images import Box

_TURNED_AWAY = 0.3  # a yaw that few of FER-2013's faces reach
_SURE_OF_LANDMARKS = 0.5  # a detector score


class FaceView(NamedTuple):
    crop: Image.Image  # as `face_crop` gives it
    box: Box  # what was cut out, before it was turned about its centre
    angle: float = 0.0  # degrees anticlockwise by which it was turned
    turned_away: bool = False

    @property
    def note(self) -> str | None:
        if not self.angle:
            return None
        lean = "upside down" if abs(self.angle) > 150 else f"tilted by about {round(abs(self.angle), -1):.0f}°"
        return f"The face is {lean}, so it was turned upright before it was read."

    @property
    def warning(self) -> str | None:
        if not self.turned_away:
            return None
        return "The face is turned to one side. The model learnt from faces seen from the front, so trust it less."


def view_face(
    image: Image.Image, box: Box, enlarge: Enlarge | None = None, equalise: bool = True, reframe: bool = True
) -> FaceView:
    """`box` is in pixels of `image`. With `reframe`, a face that had to be turned is framed afresh."""
    if is_fer_image(image):
        return FaceView(face_crop(image, box), box)
    check_inside(image, box)
    source = enlarge(DETAIL_SIDE) if enlarge and side_of(box) < 1.5 * FACE_SIDE else image
    scale = source.width / image.width
    angle, face = level(Detector(), source, scaled(box, scale))
    if angle and reframe and box != (0, 0, *image.size):
        box = scaled(face.frame, 1 / scale)
    crop = finish(cut(source, scaled(box, scale), FACE_SIDE, angle), equalise)
    return FaceView(crop, box, angle, face.score >= _SURE_OF_LANDMARKS and face.yaw > _TURNED_AWAY)
