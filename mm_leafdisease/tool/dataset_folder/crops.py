"""Labelled crops of one photo, framed as the cascade will frame them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mm_leafdisease.tool.imaging.crops import Sizing, box_view, leaf_view
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.photo import Photo, open_photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto, TrueMasks
from mm_leafdisease.tool.structures import BACKGROUND, IGNORE, LEAF, Box, Pixels


@dataclass(frozen=True)
class Subject:
    """One leaf of a photo; where leaves are not marked, the photo stands for its leaf."""

    number: int  # in the photo's instance mask
    box_xyxy: Box
    disease: str | None


class PhotoViews:
    def __init__(self, labelled: LabelledPhoto) -> None:
        self.labelled = labelled
        self.frame = Frame.of_box((0, 0, *labelled.size), labelled.size)

    @cached_property
    def photo(self) -> Photo:
        return open_photo(self.labelled.path)

    @cached_property
    def masks(self) -> TrueMasks:
        return self.labelled.masks()

    @property
    def subjects(self) -> list[Subject]:
        labelled = self.labelled
        if not labelled.has_boxes:
            return [Subject(1, (0, 0, *labelled.size), labelled.disease)]
        return [
            Subject(n, leaf.box_xyxy, leaf.disease) for n, leaf in enumerate(labelled.leaves, 1)
        ]

    def whole(self, sizing: Sizing) -> Frame:
        return box_view(self.frame.bounds, sizing, margin=0)

    def around(self, subject: Subject, sizing: Sizing) -> Frame:
        """The subject's box with its surroundings."""
        return box_view(subject.box_xyxy, sizing) if self.labelled.has_boxes else self.whole(sizing)

    def along(self, subject: Subject, sizing: Sizing) -> Frame:
        """The crop along the subject's outline, or around its box if it has none."""
        if not self.labelled.has_outlines:
            return self.around(subject, sizing)
        x0, y0, x1, y1 = subject.box_xyxy
        own = (self.masks.instances[y0:y1, x0:x1] == subject.number).view(np.uint8)
        if not own.any():
            return self.around(subject, sizing)
        return leaf_view(own, self.frame.window(subject.box_xyxy), sizing)

    def instances(self, frame: Frame) -> np.ndarray:
        return frame.take(self.masks.instances, self.frame, ids=True)

    def classes(self, frame: Frame) -> Pixels:
        return frame.take(self.masks.classes, self.frame, ids=True)

    def own_classes(self, subject: Subject, frame: Frame) -> Pixels:
        """Class ids in which other leaves are background.

        With no outline, all that is not a lesion counts as leaf: such labels say nothing of
        where the leaf ends, and must not be trained on as background.
        """
        classes = self.classes(frame)
        if not self.labelled.has_outlines:
            return np.maximum(classes, LEAF)
        classes[(self.instances(frame) != subject.number) & (classes != IGNORE)] = BACKGROUND
        return classes
