# One tracked face.

uint32 id                         # from 1; names one track, not a person; never reused while the node lives
bool speaking                     # false when not observable
float32 probability               # of speaking, 0 to 1; 0 when not observable
bool observable                   # false is "can't tell", not "silent"
sensor_msgs/RegionOfInterest box  # in the image's pixels, and inside it
float32 mouth_opening             # the gap between the lips, in face widths; 0 when not seen
string region                     # the named image region that holds the face, or empty
