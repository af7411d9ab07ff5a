import math

from vvad_ros.audio.alignment import Aligner, ClockMatch


def test_an_image_waits_for_the_sound_before_it_or_for_its_deadline():
    aligner = Aligner()
    aligner.next_sound = 10.0
    for name, stamp, deadline in (("a", 9.9, 1), ("b", 10.1, 2), ("c", 10.3, 3), ("d", 10.4, 4)):
        aligner.add(name, stamp, deadline)
    assert aligner.release(now=0) == ["a"]
    aligner.next_sound = 10.2
    assert aligner.release(now=0) == ["b"]
    assert aligner.release(now=3) == ["c"]
    aligner.next_sound = math.inf
    assert aligner.release(now=0) == ["d"]


def test_with_a_negative_offset_it_waits_for_sound_that_is_stamped_after_it():
    aligner = Aligner(audio_offset=-0.5)
    aligner.add("a", 10)
    aligner.next_sound = 10.4
    assert aligner.release() == []
    aligner.next_sound = 10.5
    assert aligner.release() == ["a"]


def test_doubt_ends_with_the_unsteady_delay_that_caused_it():
    clocks, doubts = ClockMatch(), []
    delays = [0.0] * 30 + [0.4, 0.9] * 7 + [0.0] * 40
    for number, delay in enumerate(delays):
        now = 100 + number / 30
        clocks.hear(now - 0.02, now, now)
        clocks.see(now - delay, now)
        doubts.append(clocks.doubt)
    assert (max(doubts) > 0, doubts[-1], clocks.fault) == (True, 0, "")
