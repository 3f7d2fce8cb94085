"""FER-2013, CUB-200-2011 and people's own images, behind one interface."""

from partwise.data.annotations import Annotations
from partwise.data.dataset import SPLITS, Dataset
from partwise.data.discovery import open_dataset
from partwise.data.listing import AmbiguousData
from partwise.data.sample import DataError, Sample

__all__ = ["SPLITS", "AmbiguousData", "Annotations", "DataError", "Dataset", "Sample", "open_dataset"]
