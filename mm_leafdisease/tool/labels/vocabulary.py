"""What the words in the names of labels, files and folders say. Any other name is asked about."""

import re

from mm_leafdisease.tool.tables.names import folded


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


MASK_WORDS = _set(
    "mask masks label labels ann annotation annotations gt truth groundtruth "
    "seg segmentation segmentations segmentationclass segmentationobject pseudo"
)
PHOTO_WORDS = _set("image images img imgs photo photos jpegimages")
LEAF_WORDS = _set(
    "leaf leaves leafs leaflet blade foliage feuille hoja folha blatt foglia 叶 叶片 叶子"
)
HEALTHY_WORDS = _set("healthy health normal sound 健康")
LESION_WORDS = _set("lesion lesions disease diseased")  # sure lesions, of no named disease
# The nouns that the common names of plant diseases end in.
_SYMPTOMS = LESION_WORDS | _set(
    "anthracnose blast blight blotch canker chlorosis mildew mold mosaic mould necrosis pustule "
    "rot rust scab smut spot symptom virus wilt"
)
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", folded(name))


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def is_disease_name(name: str) -> bool:
    """True of `Late_blight` and `leaf spots`, but not of `hole` or `no rust`."""
    *_, last = "", *words(name)
    denied = mentions(name, HEALTHY_WORDS | {"no", "non", "not"})
    return not denied and not _SYMPTOMS.isdisjoint((last, last.removesuffix("s")))


def class_in(layer: str) -> str | None:
    """The class that a name such as `leaf_masks` or `rust` states outright."""
    rest = [word for word in words(layer) if word not in MASK_WORDS]
    if rest and LEAF_WORDS.issuperset(rest):
        return "leaf"
    if not is_disease_name(" ".join(rest)):
        return None
    return "lesion" if rest[-1] in LESION_WORDS else " ".join(rest)


def split_in(name: str) -> str | None:
    """The split that a name such as `valid`, `train2017` or `test_images` states outright."""
    rest = set(words(name)) - MASK_WORDS - PHOTO_WORDS - {"set", "data", "instances", "coco"}
    return _SPLITS.get(rest.pop()) if len(rest) == 1 else None
