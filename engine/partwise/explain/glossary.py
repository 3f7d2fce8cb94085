"""One line on each term, for the pages' help and for reports. Each is for someone who has read nothing else."""

GLOSSARY = {
    "part": "A piece of the subject that the model learnt to find, such as a head or a mouth.",
    "expert": "Each part has an expert: a classifier that is given only that part, with its outline.",
    "share": "A part's share is how much it said, for the verdict or against it, out of all that the parts said.",
    "weight": "A part's weight is how much the model listened to it on a photo. The weights add up to 100%.",
    "probability": "How often the model is right when it is this sure, as measured on photos it never learnt from.",
    "hidden": "The model decides again without a part that is switched off.",
    "curves": "How sure the model is of its verdict as parts are added or removed, the most important first.",
    "pull": "A part's pull is how far it moved the verdict towards one of two classes, in percent of all the pulls.",
    "spot": "The spot is found by looking at the deciding part again and again, each time without a piece of it.",
    "path": "The forks from all classes down to the verdict. Their probabilities multiply to the verdict's.",
    "remainder": "“No one part” is what is left of the lead once every part's pull is counted.",
    "rule": "NBDT, or neural-backed decision trees, is the published method by which each fork decides for itself.",
    "black box": "A black box is an ordinary classifier, which gives no reasons.",
    "wrapped": "This is someone else's classifier. Its parts do not add up, so what is left goes to “no one part”.",
    "cheating": "A model cheats if it goes by something other than the subject, such as the background or a tint.",
    "gamma": "γ is how hard training pulls the parts' weights towards equal shares.",
    "nmi": "How well the part under a keypoint tells which keypoint it is, from 0 to 100.",
    "ari": "The same agreement, counted over pairs of keypoints and corrected for chance.",
    "keypoint error": "How far keypoints lie from where the parts' centres predict them, in percent of the box.",
}
