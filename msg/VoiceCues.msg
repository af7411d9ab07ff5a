# Whether a voice is heard, with how the lips that make it should move. The fusion compares that
# with each face's lips.

VoiceActivity voice
float32[] cues  # in every fourth message, 16 numbers for each of the last four; otherwise empty
string model    # a hash of the fusion model that made them, which alone can read them
