import re
import subprocess
import sys


def test_the_settings_tables_are_current(root):
    command = [sys.executable, "-m", "scripts.update_tables", "--check"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_links_between_pages_lead_somewhere(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_python_examples_run(root, clip_path, capsys):
    page = (root / "docs/python.md").read_text().replace("talk.mp4", str(clip_path))
    visual, fused = re.findall(r"```python\n(from .*?)```", page, re.S)
    exec(fused, {})
    assert re.fullmatch(r"1 [\d.]+ None\n", capsys.readouterr().out)
    exec(visual, {})
    assert {line.split()[1] for line in capsys.readouterr().out.splitlines()} == {"True", "False"}
