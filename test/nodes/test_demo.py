import subprocess
import sys


def test_the_demo_shows_speech_start_stop_and_become_unknown(root, clip_path):
    done = subprocess.run(
        [sys.executable, root / "scripts/demo.py"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    states = [line.rpartition(": ")[2] for line in done.stdout.splitlines() if "/speaking" in line]
    assert states[-3:] == ["speaking", "silent", "can't tell"]
