"""The concept-experts paper's own figures, to show beside ours. Only what its text and tables quote."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Published:
    accuracy: dict[str, float]
    weights: dict[str, dict[str, float]]  # by γ, then by the paper's concept
    add: dict[int, float]  # accuracy by the number of concepts added
    remove: dict[int, float]
    tables: str


PUBLISHED = {
    "cub": Published(
        accuracy={
            "Concept experts, ResNet-101": 0.8666,
            "Plain ResNet-101": 0.8502,
            "Plain ResNet-50": 0.8445,
            "Plain ResNet-18": 0.8167,
            "Plain VGG-16": 0.8381,
            "Plain Inception V3": 0.8405,
            "Mutual-channel loss": 0.8730,
        },
        weights={
            "0": {
                "neck/crown": 0.5039,
                "back/wing": 0.2283,
                "belly/breast": 0.2611,
                "leg/tail/beak": 0.0044,
                "background": 0.0022,
            },
            "1": {
                "neck/crown": 0.3296,
                "back/wing": 0.2461,
                "belly/breast": 0.2404,
                "leg/tail/beak": 0.1760,
                "background": 0.0079,
            },
        },
        add={0: 0.005, 2: 0.7984, 5: 0.8666},
        remove={0: 0.8666, 3: 0.0326},
        tables="Tables 3 and 4, and Fig. 6",
    ),
    "fer": Published(
        accuracy={
            "Concept experts, ResNet-101": 0.7367,
            "Plain ResNet-101": 0.7144,
            "Plain ResNet-50": 0.7047,
            "Plain ResNet-18": 0.6974,
            "Plain VGG-16": 0.7035,
            "Plain Inception V3": 0.6899,
        },
        weights={
            "1": {
                "mouth/eyebrow": 0.2127,
                "nose/forehead": 0.1912,
                "nasal bridge": 0.1856,
                "eye": 0.1539,
                "cheek": 0.1444,
                "other parts": 0.1120,
            },
        },
        add={0: 0.1744, 4: 0.6670, 6: 0.7367},
        remove={0: 0.7367, 4: 0.1747},
        tables="Tables 1 and 2, and Fig. 4",
    ),
}
