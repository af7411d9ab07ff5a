# Whether a voice is heard in 32 ms of sound.

std_msgs/Header header  # stamped with the end of that sound
bool active             # held across the gaps between words
float32 probability     # 0 to 1
float32 level           # dB of full scale from 300 to 3400 Hz; NaN, or left at 0, if unknown;
                        # -100 if the microphone is muted or faulty
