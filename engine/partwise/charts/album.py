"""The pictures of an HTML page, each stored once however often it is shown."""

import base64
import hashlib
import io

from PIL import Image

QUALITY = 72


class Album:
    def __init__(self) -> None:
        self._urls: dict[str, str] = {}

    def add(self, picture: Image.Image) -> str:
        """Gives a value for `background-image`, on a page that has `style`."""
        file = io.BytesIO()
        picture.save(file, "WEBP", quality=QUALITY, method=3)
        name = "--pw-" + hashlib.sha256(file.getvalue()).hexdigest()[:10]
        self._urls[name] = "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()
        return f"var({name})"

    def style(self, selector: str) -> str:
        """CSS for the element that holds the pictures."""
        return f"{selector} {{ {' '.join(f'{name}: url({url});' for name, url in self._urls.items())} }}"
