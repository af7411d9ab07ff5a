std_msgs/Header header
Audio audio
