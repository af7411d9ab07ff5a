# The start or the end of one speaker's turn. Each start is followed by one end.

uint8 START=1
uint8 END=2
uint32 OFF_SCREEN=0

std_msgs/Header header          # of the FusedSpeaking in which this was decided
uint8 event                     # START or END
uint32 speaker                  # a face's id, or OFF_SCREEN
builtin_interfaces/Time start   # dated back to just before the speech began
builtin_interfaces/Time end     # just after it ended; zero in a START
