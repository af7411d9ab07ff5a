import numpy as np
import pytest
from rosbags import rosbag2

from support.interfaces import typestore
from support.sounds import mp3, speech
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source
from vvad_ros.messages.audio import AudioDecoder

DRIVERS, MGONZS = typestore("ros_drivers"), typestore("mgonzs13")
WAVE = np.array([[0, 0.5], [-0.5, -1], [0.25, 0]])


def make(store, name, *fields, **named):
    return store.types[f"audio_common_msgs/msg/{name}"](*fields, **named)


def header(second):
    stamp = DRIVERS.types["builtin_interfaces/msg/Time"](second, 0)
    return DRIVERS.types["std_msgs/msg/Header"](stamp, "")


def from_drivers(*parts, sample_format="S16LE", coding="wave", channels=2, rate=16_000):
    decoder = AudioDecoder()
    decoder.info = make(DRIVERS, "AudioInfo", channels, rate, sample_format, 0, coding)
    messages = [make(DRIVERS, "AudioData", np.frombuffer(part, np.uint8)) for part in parts]
    return [sound for message in messages for sound in decoder.decode(message, 10.0)]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("S16LE", (WAVE * 2**15).astype("<i2")),
        ("S16BE", (WAVE * 2**15).astype(">i2")),
        ("S24LE", (WAVE * 2**23).astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3]),
        ("S32LE", (WAVE * 2**31).astype("<i4")),
        ("U8", (WAVE * 128 + 128).astype("u1")),
        ("S8", (WAVE * 128).astype("i1")),
        ("F32LE", WAVE.astype("<f4")),
        ("F64BE", WAVE.astype(">f8")),
    ],
)
def test_ros_drivers_pcm_ends_at_its_arrival(name, data):
    (sound,) = from_drivers(data.tobytes(), sample_format=name)
    assert np.array_equal(sound.samples, WAVE)
    assert sound.time + sound.duration == pytest.approx(10)


def test_mp3_is_decoded_wherever_it_is_cut():
    original = speech(0.2, 2)
    data = mp3(original)
    sounds = from_drivers(*(data[n : n + 101] for n in range(0, len(data), 101)), coding="MP3")
    decoded = np.concatenate([sound.samples[:, 0] for sound in sounds])[1105:]  # the codec's delay
    assert np.corrcoef(decoded[:30_000], original[:30_000])[0, 1] > 0.95


@pytest.mark.parametrize(
    ("code", "kind", "values"),
    [
        (1, "float32", WAVE),
        (2, "int32", WAVE * 2**31),
        (8, "int16", WAVE * 2**15),
        (16, "int8", WAVE * 128),
        (32, "uint8", WAVE * 128 + 128),
    ],
)
def test_each_format_of_mgonzs13(code, kind, values):
    arrays = {f"{k}_data": np.zeros(0, k) for k in ("float32", "int32", "int16", "int8", "uint8")}
    data = make(MGONZS, "AudioData", **arrays | {f"{kind}_data": values.astype(kind).ravel()})
    audio = make(MGONZS, "Audio", data, make(MGONZS, "AudioInfo", code, 2, 44_100, 3))
    (sound,) = AudioDecoder().decode(make(MGONZS, "AudioStamped", header(7), audio), 10.0)
    assert (sound.time, sound.rate, sound.samples.tolist()) == (7, 44_100, WAVE.tolist())


@pytest.mark.parametrize(
    ("data", "info", "cause"),
    [
        (bytes(4), {"coding": "flac"}, "coded as 'flac'"),
        (bytes(4), {"sample_format": "S18LE"}, "unknown sample format"),
        (bytes(3), {}, "not whole S16LE samples"),
        (bytes(6), {}, "do not divide into 2 channels"),
        (bytes(4), {"rate": 0}, "rate is 0 Hz"),
        (bytes(4), {"channels": 0}, "0 channels"),
    ],
)
def test_faults_are_named(data, info, cause):
    with pytest.raises(VvadError, match=cause):
        from_drivers(data, **info)


def test_bytes_are_never_guessed_to_be_pcm():
    with pytest.raises(VvadError, match="no AudioInfo"):
        AudioDecoder().decode(make(DRIVERS, "AudioData", np.zeros(8, np.uint8)), 0)


def test_a_bag_gives_its_stamped_sound_though_the_info_comes_later(tmp_path):
    audio = make(DRIVERS, "AudioData", (WAVE * 2**15).astype("<i2").view(np.uint8).ravel())
    topics = {
        "/mic/audio": audio,
        "/mic/audio_stamped": make(DRIVERS, "AudioDataStamped", header(7), audio),
        "/mic/audio_info": make(DRIVERS, "AudioInfo", 2, 16_000, "S16LE", 0, "wave"),
    }
    with rosbag2.Writer(tmp_path / "bag", version=9) as writer:
        for time, (topic, message) in enumerate(topics.items()):
            connection = writer.add_connection(topic, message.__msgtype__, typestore=DRIVERS)
            writer.write(connection, time, DRIVERS.serialize_cdr(message, message.__msgtype__))
    (sound,) = open_source(str(tmp_path / "bag")).sounds()
    assert (sound.time, sound.samples.tolist()) == (7, WAVE.tolist())
