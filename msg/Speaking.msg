# Who is seen speaking in one image.
#
# When images stop, one more message follows, with no faces and observable false.

std_msgs/Header header  # the image's
bool speaking           # some face is speaking
float32 probability     # the highest of any face, 0 to 1
bool observable         # some mouth can be judged; false is "can't tell", not "silent"
Face[] faces            # in order of id
uint32 image_width      # of the image that the boxes are in; 0 when images have stopped
uint32 image_height
