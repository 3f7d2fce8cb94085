"""A concept has one colour, in every picture and chart."""

# Okabe and Ito's palette, which colour-blind readers can tell apart, and Tol's wine for an eighth.
CONCEPT_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#D55E00", "#0072B2", "#F0E442", "#882255")
MUTED = "#8A8FA0"


def concept_colour(index: int) -> str:
    return CONCEPT_COLOURS[index]
