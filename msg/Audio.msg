# A piece of sound.

std_msgs/Header header  # stamped with its first sample
uint32 sample_rate      # Hz
uint16 channels
float32[] samples       # interleaved, -1 to 1
