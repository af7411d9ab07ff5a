"""A small labelled folder of the demo clip's man, as three people."""

from support.files import write_video


def write_site(folder, clip):
    folder.mkdir()
    for number in range(3):
        images = [image[:, :: (-1) ** number] // (1 + number // 2) for image in clip]
        write_video(folder / f"{number}.mp4", images)
    (folder / "clips.csv").write_text("file,person\n0.mp4,a\n1.mp4,b\n2.mp4,c\n")
    (folder / "speech.csv").write_text("file,start,end\n0.mp4,1.85,4\n1.mp4,1.85,4\n2.mp4,1.85,4\n")
    return folder
