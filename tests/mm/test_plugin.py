import os
import subprocess
import sys
import zipfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from hatchling.builders.wheel import WheelBuilder
from mmengine import registry

import mm_leafdisease

REPO = Path(__file__).parents[2]
SWITCHES = ["HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"]
FOUND = """
from mmengine.registry import MODELS, PARAM_SCHEDULERS
for name in ("MRANeck", "CBAMASPPHead", "AxialDeepLabHead", "AdaptiveSinLoss"):
    assert name in MODELS.module_dict, name
assert "NoisyLinearCosineLR" in PARAM_SCHEDULERS.module_dict
assert "segmentation_models_pytorch" not in __import__("sys").modules
"""


def fresh(code, *flags, cwd=None):
    environment = {key: value for key, value in os.environ.items() if key not in SWITCHES}
    done = subprocess.run(
        [sys.executable, *flags, "-c", code], env=environment, cwd=cwd, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    "imports",
    [
        "import mm_leafdisease, mmseg; assert mmseg.__loader__.get_source('mmseg')",
        "import mm_leafdisease, mmengine, mmdet.apis",
        "import mmdet.apis, mmseg.apis, mm_leafdisease",  # Works only thanks to the .pth file.
        "from mm_leafdisease.models import MRANeck",
    ],
)
def test_components_are_registered_in_any_import_order(imports, tmp_path):
    fresh(imports + FOUND, cwd=tmp_path)


def test_importing_the_package_loads_nothing_heavy_and_turns_usage_reports_off():
    fresh(
        "import mm_leafdisease, os, sys\n"
        "assert not {'torch', 'mmengine', 'numpy'} & sys.modules.keys()\n"
        f"assert [os.environ[name] for name in {SWITCHES}] == ['1'] * 2"
    )


def test_every_public_name_can_be_imported():
    for name in mm_leafdisease.__all__:
        assert getattr(mm_leafdisease, name).__name__ == name
    assert not hasattr(mm_leafdisease, "train")


def test_each_component_is_exported_and_no_toolbox_hides_its_name():
    from mmdet.utils import register_all_modules as register_mmdet
    from mmseg.utils import register_all_modules as register_mmseg

    register_mmdet(init_default_scope=False)
    register_mmseg(init_default_scope=False)
    roots = [root for root in vars(registry).values() if isinstance(root, registry.Registry)]
    ours = [
        (name, root)
        for root in roots
        for name, component in root.module_dict.items()
        if component.__module__.startswith("mm_leafdisease")
    ]
    assert len(ours) > 20
    hidden = [n for n, root in ours for kid in root.children.values() if n in kid.module_dict]
    assert hidden == []
    for name, root in ours:
        package = import_module(".".join(root.get(name).__module__.split(".")[:2]))
        assert name in package.__all__
        assert getattr(package, name) is root.get(name)


def test_mmcvs_nms_works_and_honours_its_offset():
    from mmcv.ops import nms

    boxes, scores = torch.tensor([[0.0, 0, 1, 1], [1, 0, 2, 1]]), torch.tensor([0.5, 0.9])
    assert nms(boxes, scores, 0.3)[1].tolist() == [1, 0]
    assert nms(boxes, scores, 0.3, offset=1)[1].tolist() == [1]


def test_other_compiled_operators_say_what_to_install():
    from mmcv.ops import roi_align

    if find_spec("mmcv._ext").origin:
        pytest.skip("mmcv is compiled here")
    with pytest.raises(NotImplementedError, match=r"roi_align_forward.*install mmcv"):
        roi_align(torch.zeros(1, 1, 4, 4), torch.zeros(1, 5), 2)


def test_a_real_extension_is_left_alone(tmp_path):
    (tmp_path / "mmcv").mkdir()
    (tmp_path / "mmcv/__init__.py").touch()
    (tmp_path / "mmcv/_ext.py").write_text("nms = 'compiled'")
    fresh("import mm_leafdisease, mmcv._ext; assert mmcv._ext.nms == 'compiled'", cwd=tmp_path)


def test_the_wheel_carries_the_configs_and_the_start_up_file(tmp_path):
    wheel = next(WheelBuilder(str(REPO)).build(directory=str(tmp_path), versions=["standard"]))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    fresh(
        "import site, sys; site.addsitedir('.')\n"
        "assert '_mm_leafdisease_mmcv' in sys.modules\n"
        "from mm_leafdisease import config_path\n"
        "assert config_path('_base_/runtime.py').parents[1].name == 'configs'\n"
        f"assert config_path('spot_aspp.py').is_relative_to({str(tmp_path)!r})",
        "-S",
        cwd=tmp_path,
    )
