"""Which way up a face is. Thresholds were chosen on PublicTest."""

from PIL import Image

from partwise.faces.detector import Detector, Face
from partwise.images import Box

# Enlarged, a face scores well even upside down, with upright landmarks. Seen small, it scores well only upright.
_GLANCE_SIDE = 64
_UPRIGHT, _CLEARLY_BETTER = 0.85, 0.1  # scores at a glance
_ANGLES = (30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180)
_NATURAL_TILT = 20  # degrees; FER-2013's own faces lean this far, so they are left as they are
_LEVEL, _MAX_STEPS = 3, 4
_SURE = 0.85  # the score of a levelled face


def level(detector: Detector, image: Image.Image, frame: Box) -> tuple[float, Face]:
    """The angle that sets the face upright, and the face as it is then seen. The angle is 0 unless that is sure."""
    as_it_is = detector.look(image, frame)
    angle = _rough_angle(detector, image, frame)
    if not angle and abs(as_it_is.tilt) < _NATURAL_TILT / 2:
        return 0.0, as_it_is
    face = detector.look(image, frame, angle) if angle else as_it_is
    for _ in range(_MAX_STEPS):
        if abs(face.tilt) < _LEVEL:
            break
        angle += face.tilt
        face = detector.look(image, face.frame, angle)
    angle = (angle + 180) % 360 - 180
    is_sure = face.score >= _SURE and abs(angle) > _NATURAL_TILT
    return (angle, face) if is_sure else (0.0, as_it_is)


def _rough_angle(detector: Detector, image: Image.Image, frame: Box) -> float:
    upright = detector.look(image, frame, side=_GLANCE_SIDE).score
    if upright >= _UPRIGHT:
        return 0.0
    scores = {angle: detector.look(image, frame, angle, _GLANCE_SIDE).score for angle in _ANGLES}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= upright + _CLEARLY_BETTER else 0.0
