"""One face as a model should see it: upright, and from the sharpest copy of the photo that it needs."""

from typing import NamedTuple

from PIL import Image

from partwise.faces.crops import FACE_SIDE, check_inside, face_crop, finish, is_fer_image
from partwise.faces.detector import Detector
from partwise.faces.finder import DETAIL_SIDE
from partwise.faces.geometry import cut, scaled, side_of
from partwise.images import Box, Enlarge

_TURNED_AWAY = 0.3  # a yaw that few of FER-2013's faces reach
_SURE_OF_LANDMARKS = 0.5  # a detector score


class FaceView(NamedTuple):
    crop: Image.Image  # as `face_crop` gives it
    box: Box  # what was cut out, before it was turned about its centre
    angle: float = 0.0  # degrees anticlockwise by which it was turned
    turned_away: bool = False
    check_cover: bool = False  # not in a FER image, nor in a profile, whose cheek lies where an eye is expected

    @property
    def notes(self) -> tuple[str, ...]:
        lean = "upside down" if abs(self.angle) > 150 else f"tilted by about {round(abs(self.angle), -1):.0f}°"
        return (f"The face is {lean}, so it was turned upright before it was read.",) if self.angle else ()

    @property
    def warnings(self) -> tuple[str, ...]:
        warning = "The face is turned to one side. The model learnt mostly from the front, so trust the verdict less."
        return (warning,) if self.turned_away else ()


def view_face(image: Image.Image, box: Box, enlarge: Enlarge | None = None, equalise: bool = True) -> FaceView:
    """`box` is in pixels of `image`. A face that has to be turned is framed afresh, unless it is the whole image."""
    check_inside(image, box)
    if is_fer_image(image):
        return FaceView(face_crop(image, box), box)
    source = _sharpest(image, box, enlarge)
    scale = source.width / image.width
    angle, face = Detector().level(source, scaled(box, scale))
    if angle and box != (0, 0, *image.size):
        box = scaled(face.frame, 1 / scale)
        source = _sharpest(image, box, enlarge)
    crop = finish(cut(source, scaled(box, source.width / image.width), FACE_SIDE, angle), equalise)
    turned_away = face.score >= _SURE_OF_LANDMARKS and face.yaw > _TURNED_AWAY
    return FaceView(crop, box, angle, turned_away, check_cover=not turned_away)


def _sharpest(image: Image.Image, box: Box, enlarge: Enlarge | None) -> Image.Image:
    return enlarge(DETAIL_SIDE) if enlarge and side_of(box) < FACE_SIDE else image
