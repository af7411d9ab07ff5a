"""All conversion to and from ROS messages, for rclpy and for bags alike."""
