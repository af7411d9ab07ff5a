import numpy as np

from support.cameras import with_noise
from support.scenes import moved, scene
from vvad_ros.core.crops import MOUTH
from vvad_ros.core.pictures import as_picture
from vvad_ros.core.sampling import cut_grey
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.settings import Settings


def follow(runtime, images):
    tracker = FaceTracker(runtime.engine())
    for number, image in enumerate(images):
        yield tracker.update(image, number / 30, Settings())


def test_the_crop_holds_still_while_the_camera_shakes(runtime, clip):
    """Over several shakes, since whether the flow survives one hard jolt turns on rounding."""
    photo, changes = scene((400, 300), (clip[75], 60, 40, 1.5)), []
    for shakes in np.random.default_rng(0).normal(0, (4, 4, 1.5), (6, 40, 3)):
        images = [moved(photo, *shake) for shake in shakes]
        crops, origins = [], []
        for image, (mouth,) in zip(images, follow(runtime, images), strict=True):
            place = mouth.track.pose.place(MOUTH.place)
            crops.append(cut_grey(as_picture(image), place, (48, 48)) * 1.0)
            origins.append(mouth.track.pose.origin)
        assert np.abs(np.diff(origins)).mean() > 4
        changes += np.abs(np.diff(crops, axis=0)).mean(axis=(1, 2)).tolist()
    one_pixel = np.abs(np.diff(crops[0], axis=0)).mean()
    assert np.median(changes) < one_pixel / 4
    assert np.mean(changes) < one_pixel


def test_a_face_that_walks_out_is_cut_to_the_image_then_dropped(runtime, clip):
    frames = list(
        follow(
            runtime,
            with_noise(scene((320, 200), (clip[0], min(3 * n, 319), 20, 1)) for n in range(160)),
        )
    )
    boxes = [mouth.box for mouths in frames for mouth in mouths]
    assert all(box.width > 0 and box.x + box.width <= 320 for box in boxes)
    assert max(box.x + box.width for box in boxes) == 320
    assert all(mouth.visible for (mouth,) in frames[:60])
    assert not any(mouth.visible for mouths in frames[90:] for mouth in mouths)
    assert frames[-1] == []
