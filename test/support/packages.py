"""Making Python see a version of a package, or lack one."""

JETPACK_TORCH = "2.5.0a0+872d972e41.nv24.08"


def install_metadata(folder, name, version):
    """Returns the folder, to be put on Python's path."""
    (folder / f"{name}-{version}.dist-info").mkdir(parents=True)
    text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    (folder / f"{name}-{version}.dist-info" / "METADATA").write_text(text)
    return str(folder)


def break_imports(folder, *names):
    """The same, for modules that must fail to load."""
    for name in names:
        (folder / f"{name}.py").write_text(f"raise ImportError('{name} does not load')")
    return str(folder)
