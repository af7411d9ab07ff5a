import re
import subprocess
import sys
from pathlib import Path

from support.files import write_video
from support.sounds import speech
from vvad_ros.core.log import log


def test_the_settings_tables_are_current(root):
    command = [sys.executable, "-m", "scripts.update_tables", "--check"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_links_between_pages_lead_to_a_file_and_a_heading(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page.name, name, anchor)


def test_the_python_examples_run(root, clip_path, capsys):
    page = (root / "docs/python.md").read_text().replace("talk.mp4", str(clip_path))
    visual, fused, _ = re.findall(r"```python\n(from .*?)```", page, re.S)
    exec(fused, {})
    assert re.fullmatch(r"1 [\d.]+ None\n", capsys.readouterr().out)
    exec(visual, {})
    assert {line.split()[1] for line in capsys.readouterr().out.splitlines()} == {"True", "False"}


def test_the_example_of_the_commands_runs(root, clip, own_cache, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(log, "handlers", [])  # a test of the command may have left its own
    write_video(Path("talk.mp4"), clip, sound=speech(1.9, 4))
    *_, example = re.findall(
        r"```python\n(from .*?)```", (root / "docs/python.md").read_text(), re.S
    )
    exec(example.replace("steps=400", "steps=2"), {})
    spoken, differences, error = capsys.readouterr().out.splitlines()
    assert (spoken.startswith("1 2."), differences, float(error) < 0.2) == (True, "[]", True)
