"""Sheets of partitions, painted from the occurrence maps that training has computed anyway."""

from collections.abc import Sequence

from PIL import Image

from partwise.charts import pictures
from partwise.checkpoint.network import Network
from partwise.data import Sample
from partwise.evaluation.audit import draw
from partwise.explain import overlay
from partwise.explain.evidence import UNREAD, Evidence
from partwise.images import Box
from partwise.model.partitioner import Locations
from partwise.model.pixels import prepare
from partwise.runtime import hardware

SIDE = 240


def painted(network: Network, samples: Sequence[Sample], locations: Locations, count: int) -> list[Image.Image]:
    """That many images that nobody picked, by class, with exactly the patches that the experts are given."""

    def paint(row: int) -> Image.Image:
        photo, occurrence = prepare(samples[row].image(SIDE), network.recipe.preparation), locations.occurrence[row]
        frame = network.framing.frame(occurrence, float(locations.aspect[row]))
        evidence = Evidence(
            photo=photo,
            face=None,
            region=Box(0, 0, *photo.size),
            frame=frame,
            seen=photo,
            assignment=network.framing.assign(occurrence, frame).numpy(),
            features=UNREAD,
            logits=UNREAD,
            present=UNREAD,
            unfamiliar=False,
            locations=Locations(occurrence[None], UNREAD, UNREAD, UNREAD, UNREAD),
        )
        return overlay.painted(evidence, pictures.unpainted(evidence, SIDE), evidence.region, tint=pictures.STRONG_TINT)

    rows = sorted(draw(range(len(samples)), count, network.recipe.seed), key=lambda row: samples[row].label)
    return list(hardware.on_every_core(paint, rows))
