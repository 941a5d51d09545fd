import pytest
import torch
from mmengine.evaluator import Evaluator
from mmengine.registry import METRICS

from mm_leafdisease.tool.comparison.table import write_table


def sample(confusion, **metainfo):
    """A photo with these counts; rows are truth. One more pixel is ignored."""
    pairs = [(t, p) for t, row in enumerate(confusion) for p, n in enumerate(row) for _ in range(n)]
    truth, predicted = torch.tensor([*pairs, (255, 0)]).T[:, None, None]
    return {"gt_sem_seg": {"data": truth}, "pred_sem_seg": {"data": predicted}, **metainfo}


def score(samples, kind="LeafSegMetric"):
    metric = METRICS.build({"type": kind})
    metric.dataset_meta = {"classes": ["background", "leaf", "rust"]}
    metric.process(None, samples)
    return metric.evaluate(len(samples))


def test_pixel_scores_are_pooled_over_photos_and_given_by_class_and_disease():
    scores = score(
        [
            sample([[50, 2, 0], [0, 10, 0], [0, 0, 0]], disease="healthy"),
            sample([[0, 0, 0], [3, 20, 2], [0, 4, 9]], disease="rust"),
        ]
    )
    assert [scores[key] for key in ("PA", "MPA", "mIoU", "FWIoU")] == pytest.approx(
        [89, 83.69963, 74.69327, 80.68248]
    )
    assert scores["IoU.rust"] == scores["lesion_IoU"] == pytest.approx(60)
    assert scores["Acc.rust"] == pytest.approx(900 / 13)
    assert scores["PA.healthy"] == pytest.approx(6000 / 62)
    # Without the 52 background pixels that were not called lesion: [[33, 2], [4, 9]].
    assert scores["two_class_mIoU"] == pytest.approx(50 * (33 / 39 + 9 / 15))
    assert scores["two_class_FWIoU"] == pytest.approx(100 * (35 * 33 / 39 + 13 * 9 / 15) / 48)
    assert scores["two_class_PA.rust"] == pytest.approx(100 * 32 / 38)
    assert scores["severity_MAE"] == pytest.approx(100 * (13 / 38 - 11 / 35) / 2)


def test_a_score_that_the_data_cannot_give_is_absent_not_zero():
    scores = score([sample([[5, 0], [5, 0]])])
    assert scores["IoU.leaf"] == scores["severity_n"] == 0
    assert not {"IoU.rust", "lesion_IoU", "severity_CCC", "severity_MAE"} & scores.keys()


def test_a_lesion_predicted_on_the_background_counts_against_the_two_classes():
    scores = score([sample([[90, 0, 2], [0, 6, 0], [0, 0, 2]])])
    assert scores["two_class_mIoU"] == pytest.approx(50 * (6 / 8 + 2 / 4))


@pytest.mark.parametrize("order", [1, -1])
def test_mmsegs_metric_works_beside_ours(order):
    evaluator = Evaluator([{"type": "mmseg.IoUMetric"}, {"type": "LeafSegMetric"}][::order])
    evaluator.dataset_meta = {"classes": ["background", "leaf", "rust"]}
    evaluator.process([sample([[50, 2, 0], [3, 30, 2], [0, 4, 9]])])
    scores = evaluator.evaluate(1)
    assert [scores[key] for key in ("mIoU", "aAcc", "FWIoU")] == pytest.approx(
        [74.69, 89, 80.68], abs=0.01
    )


def test_disease_accuracy():
    samples = [
        sample([[0, 0, 1]], disease="rust"),
        sample([[1]], disease="rust"),
        sample([[1]], disease="unseen"),
    ]
    assert score(samples, "LeafDiseaseMetric") == pytest.approx(
        {"disease_accuracy": 100 / 3, "Acc.rust": 50, "Acc.unseen": 0}
    )


def test_a_difference_inside_the_spread_is_not_called_a_gain(tmp_path):
    ious = {"base": [70, 72], "a": [71, 75], "b": [73, 75], "c": [60, 69], "d": [80], "e": []}
    runs = {name: [{"view": "crops", "lesion_IoU": iou} for iou in ious[name]] for name in ious}
    assert write_table(runs, tmp_path).splitlines()[2:] == [
        "| base | 2 | 71.0 (70.0 to 72.0) |  |",
        "| a | 2 | 73.0 (71.0 to 75.0) | +2.0: within the spread over seeds |",
        "| b | 2 | 74.0 (73.0 to 75.0) | +3.0: better |",
        "| c | 2 | 64.5 (60.0 to 69.0) | -6.5: worse |",
        "| d | 1 | 80.0 | +9.0: spread unknown |",
        "| e | not trained |  |  |",
    ]
