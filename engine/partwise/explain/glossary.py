"""One line on each term, for the pages' help and for reports."""

GLOSSARY = {
    "concept": "A kind of part that the model learnt to find, such as a head or a mouth.",
    "partition": "The photo cut into concepts. The dimmed rest is background, which no expert reads.",
    "expert": "A classifier that is given one concept. A part's outline still tells it something of the shape.",
    "share": "How much of all that the parts said, for the verdict or against it, came from this part.",
    "weight": "How much the gate listened to a concept's expert on this photo. The weights add up to 100%.",
    "share and weight": "Weight is how closely the model listened to a part. Share also counts how much it had to say.",
    "probability": "How often the model is right when it is this sure, as calibrated on validation photos.",
    "hidden": "A concept that is switched off leaves the gate altogether, so nothing of it reaches the verdict.",
    "curves": "The verdict's probability as concepts are added or removed, the largest share or weight first.",
    "rival": "The gap between two classes' scores is exactly the sum of one share per concept.",
    "hierarchy": "The classes, grouped by how alike the experts treat them.",
    "path": "The forks from all classes down to the verdict. Their probabilities multiply to the verdict's.",
    "shared": "What no one concept holds: the edge of a side whose probability is spread over more classes.",
    "rule": "Exact adds up the leaves, and NBDT averages their scores. Soft weighs every path; hard never looks back.",
    "black box": "An ordinary classifier on the same backbone and crop, which sees the whole photo at once.",
    "gamma": "γ is how hard training pulls the gate's weights towards equal shares.",
    "calibration": "The mean gap between the probability given and the share that was right. Lower is better.",
    "nmi": "How well the concept under a keypoint tells which keypoint it is, from 0 to 100.",
    "ari": "The same agreement, counted over pairs of keypoints and corrected for chance.",
    "keypoint error": "How far keypoints lie from where the concepts' centres predict them, in percent of the box.",
}
