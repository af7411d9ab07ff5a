# preset:=hri. A robot among several people, near and far, who pass in front of one another.
/**/vvad_node:
  ros__parameters:
    max_faces: 12
    min_face_width: 24
    forget_after: 3.0

/**/fusion_node:
  ros__parameters:
    # People hesitate when they talk to a robot.
    turn_pause: 1.0
