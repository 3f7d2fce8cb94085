"""One real face, and ways to make it hard to read."""

from pathlib import Path

from PIL import Image, ImageDraw

from partwise.images import Box, load_photo

SAMPLES = Path(__file__).parents[2] / "dashboard" / "partwise_dashboard" / "samples"
PORTRAIT = load_photo(SAMPLES / "faces" / "eileen-collins.jpg")
FACE = Box(177, 66, 272, 161)  # where OpenCV's Haar cascade puts it, rounded
HEAD = PORTRAIT.crop((115, 4, 335, 224))  # with the face in its middle
HEAD_FACE = Box(62, 62, 157, 157)


def masked():
    head = HEAD.copy()
    ImageDraw.Draw(head).polygon([(70, 114), (110, 106), (150, 116), (143, 152), (110, 170), (76, 150)], "#9CC4E4")
    return head


def in_sunglasses():
    head = HEAD.copy()
    for left in (70, 113):
        ImageDraw.Draw(head).ellipse((left, 84, left + 38, 113), "#15151A")
    return head


def crowd(side, count, size=(4000, 3000)):
    """A large photo, and the frames of its `count` faces, each `side` pixels across."""
    scale = side / (HEAD_FACE.right - HEAD_FACE.left)
    head = HEAD.resize([round(HEAD.width * scale)] * 2, Image.Resampling.LANCZOS)
    photo, frames = Image.new("RGB", size, (90, 120, 150)), []
    for number in range(count):
        left, top = (number * 307 + 200) % (size[0] - 250), (number * 701 + 100) % (size[1] - 250)
        photo.paste(head, (left, top))
        frames.append(Box(*(origin + edge * scale for origin, edge in zip((left, top) * 2, HEAD_FACE, strict=True))))
    return photo, frames
