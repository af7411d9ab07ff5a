"""scripts/check_gpu.py, packed, on a machine that has no ROS, no PyAV and no model cache."""

import os
import subprocess
import sys

from support.packages import break_imports

SHORTER = """
import sys
sys.path.insert(0, "gpu-kit/scripts")
import check_gpu
check_gpu.PLAN = check_gpu.PLAN._replace(steps=50, batch=4)
print(check_gpu.cache.__file__)
sys.exit(check_gpu.main())
"""


def test_the_packed_check_runs_on_its_own(root, tmp_path):
    kit = tmp_path / "kit.tar.gz"
    subprocess.run([sys.executable, root / "scripts/check_gpu.py", "--pack", kit], check=True)
    assert kit.stat().st_size < 32 * 2**20
    subprocess.run(["tar", "xf", kit], cwd=tmp_path, check=True)
    absent = break_imports(tmp_path, "av", "rclpy", "rosbags", "matplotlib", "tflite", "pytest")
    bare = {"PYTHONPATH": absent, "VVAD_CACHE": "nowhere", "CUDA_VISIBLE_DEVICES": ""}

    def check(*options):
        command = [sys.executable, "-c", SHORTER, *options]
        environment = {**os.environ, **bare}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    done = check("--device", "cpu")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith(str(tmp_path / "gpu-kit"))
    assert "ok    the model gives the talking mouth" in done.stdout
    done = check()
    assert (done.returncode, "FAULT no NVIDIA GPU is visible" in done.stdout) == (1, True)
