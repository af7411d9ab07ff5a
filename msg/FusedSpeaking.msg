# Who is speaking, from the camera and the microphone together.

std_msgs/Header header  # the image's; while there are no images, stamped on the same clock
bool speaking           # some face is speaking
float32 probability     # the highest of any face, 0 to 1
bool off_screen         # a voice is heard that is no face's, and not the robot's
bool uses_video         # some mouth can be judged
bool uses_audio         # audio is arriving, and the robot is quiet. With neither sense: can't tell
Face[] faces            # a speaker who goes out of sight in mid-turn stays here, and observable, while heard;
                        # their box is empty while their face is out of view
uint32 image_width      # of the image that the boxes are in; 0 without one
uint32 image_height
