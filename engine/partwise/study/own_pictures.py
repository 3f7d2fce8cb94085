"""An arm from any other method: a draft's photos go out, and the researcher's picture for each comes back."""

import re
from collections.abc import Sequence

from partwise.disk.tables import csv_file, fold
from partwise.errors import PartwiseError
from partwise.images import Photo, PhotoError, load_photo
from partwise.study.arms import ARMS, OwnPictures, picture_panel
from partwise.study.design import DEFAULT_ARMS, Kind
from partwise.study.storage import studies
from partwise.study.storage.database import Database
from partwise.study.storage.studies import Study

PHOTO_NAME = "photo-{:03}"


def photo_files(database: Database, study: Study) -> dict[str, bytes]:
    """The photos as participants see them, and a table of the verdicts to explain."""
    items = {f"{PHOTO_NAME.format(item.number)}.jpg": item for item in studies.items(database, study)}
    table = csv_file([("file", "verdict", "image"), *((file, item.label, item.name) for file, item in items.items())])
    photos = {file: studies.stimulus(database, study, item.number)[1].photo for file, item in items.items()}
    return {"verdicts.csv": table, **photos}


def add_arm(database: Database, study: Study, name: str, legend: str, files: Sequence[tuple[str, Photo]]) -> Study:
    """A file belongs to the photo that its name mentions, as photo-007_lime.png does. Other files are passed over."""
    design, name = study.protocol.design, " ".join(name.split())
    if design.kind != Kind.USEFULNESS:
        raise PartwiseError("Only a study of usefulness has arms.")
    if not 0 < len(name) <= 40 or any(fold(name) in (arm.name, fold(arm.title)) for arm in ARMS.values()):
        raise PartwiseError("An arm needs a name of up to 40 characters, and not that of a built-in arm.")
    name = next((known for known in design.legends if fold(known) == fold(name)), name)  # whose pictures are replaced
    mentions = [(int(found[1]), file) for file in files if (found := re.search(r"photo-(\d+)", fold(file[0])))]
    panels = []
    for item in studies.items(database, study):
        own = [file for number, file in mentions if number == item.number]
        if len(own) != 1:
            names = ", ".join(file for file, _ in own) or "none"
            raise PartwiseError(f"One picture must have {PHOTO_NAME.format(item.number)} in its name. Found: {names}.")
        try:
            panels.append(picture_panel(load_photo(own[0][1])))
        except PhotoError as error:
            raise PartwiseError(f"{own[0][0]}: {error}") from None
    arms = list(dict.fromkeys([*(design.arms or DEFAULT_ARMS), name]))
    legends = design.legends | {name: legend.strip() or OwnPictures.legend}
    return studies.edit(database, study, {name: panels}, arms=arms, legends=legends)
