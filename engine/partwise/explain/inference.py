"""From a photo to its evidence: the two backbone passes, which are all the real work."""

import logging
import math

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.explain.colour import is_monochrome
from partwise.explain.evidence import Evidence, within
from partwise.explain.zoom import cut_region, locate, zoom_in
from partwise.faces.cover import Cover, find_cover
from partwise.faces.views import view_face
from partwise.images import Box, Enlarge
from partwise.model.encoders import Encoded
from partwise.model.framing import BACKGROUND, Crop, Frame
from partwise.model.objects import find_objects
from partwise.model.partitioner import Locations

log = logging.getLogger(__name__)

MOSTLY = 0.65  # of a concept's patches


@torch.no_grad()
def read_photo(
    network: Network,
    image: Image.Image,
    face: Box | None = None,
    region: Box | None = None,
    enlarge: Enlarge | None = None,
) -> Evidence:
    """Reads the `face`, or else the `region`, or else the whole photo, with a closer look if its subject is small."""
    log.debug("Running the backbone on a photo of %d × %d pixels.", *image.size)
    recipe, notes = network.recipe, []
    equalises = recipe.preparation.equalise == "found faces"  # as they are cut out; `prepare` does any others
    view = view_face(image, face, enlarge, equalises) if face else None
    region_given = face or region
    region = view.box if view else region or Box(0, 0, *image.size)
    located = locate(network, view.crop if view else cut_region(image, region, enlarge), region)
    on_a_ground = recipe.partition.background == "probe"  # the other kinds expect no single object, apart from the rest
    may_zoom = on_a_ground and network.framing.around_object and not region_given
    if may_zoom and (zoomed := zoom_in(network, located, image, enlarge)) is not located:
        located = zoomed
        notes.append(f"The {recipe.about.subject} is small in this photo, so the model zoomed in on it.")
    region, cut, locations, _ = located
    if on_a_ground and find_objects(locations.occurrence[0]).others.any():
        fate = "It was left out." if recipe.partition.one_object else "Draw a box around one, to have it read alone."
        notes.append(f"There seems to be a second {recipe.about.subject}, or a reflection. {fate}")

    locations, [(frame, pixels, assignment)], features, present, _ = network(
        [cut], network.partitioner.visible(locations)
    )
    if cover := find_cover(view.crop) if view and view.check_cover else None:
        assignment, unseen = _leave_out(cover, assignment, frame)
        features, present = _encode(network, [Crop(frame, pixels, assignment)], locations)
        present[0, unseen] = False  # a pooled expert has features whatever it owns
    [subject] = network.prepare([cut])
    left, top, right, bottom = within(Box(0, 0, *subject.size), frame.box)
    seen = subject.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))
    return Evidence(
        photo=image,
        face=face,
        region=region,
        frame=frame,
        seen=seen,
        pixels=pixels.mul(255).round().byte(),
        monochrome=is_monochrome(seen) and is_monochrome(image),
        assignment=assignment.numpy(),
        features=features,
        logits=network.head.experts(features),
        present=present[0],
        unfamiliar=bool(network.familiarity.warns(locations.summary, present)),
        locations=locations,
        notes=(*notes, *view.notes) if view else tuple(notes),
        warnings=(view.warnings if view else ()) + ((cover.warning,) if cover else ()),
        angle=view.angle if view else 0.0,
    )


@torch.no_grad()
def read_again(network: Network, evidence: Evidence, assignments: np.ndarray) -> Encoded:
    """The same crop, with its patches dealt out in each of these ways (trials, rows, columns)."""
    pixels = evidence.pixels / 255
    crops = [Crop(evidence.frame, pixels, assignment) for assignment in torch.tensor(assignments).long()]
    return _encode(network, crops, evidence.locations)


def _leave_out(cover: Cover, assignment: Tensor, frame: Frame) -> tuple[Tensor, list[int]]:
    """No expert gets a covered patch, and a concept that is mostly covered gets none. Those are listed.

    The partition pushes a covered part to the cover's rim, as it does the eyes to the brows. So the rim counts too.
    """
    cells = cover.over(assignment.shape[0], assignment.shape[1], frame.box)
    around = np.pad(cells, 1)
    rim = around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:]
    covered, with_rim = torch.from_numpy(cells), torch.from_numpy(cells | rim)
    concepts = assignment[assignment != BACKGROUND].unique().tolist()
    unseen = [concept for concept in concepts if with_rim[assignment == concept].float().mean() > MOSTLY]
    return assignment.masked_fill(covered | torch.isin(assignment, assignment.new_tensor(unseen)), BACKGROUND), unseen


def _encode(network: Network, crops: list[Crop], locations: Locations) -> Encoded:
    features, present = network.encoder(crops, locations.pooled)
    return Encoded(features.to(network.head.experts.weight), present)
