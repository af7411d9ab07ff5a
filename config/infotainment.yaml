# preset:=infotainment. A grey or infrared camera on the dashboard, facing the front seats.
/**/vvad_node:
  ros__parameters:
    # Left-hand drive, not mirrored: the driver is on the image's right. Swap them otherwise.
    regions: "driver=0.5,0,1,1; passenger=0,0,0.5,1"
    max_faces: 5
    # People keep their seats, so an id outlasts a long look over the shoulder.
    forget_after: 10.0

/**/fusion_node:
  ros__parameters:
    # Commands are short, and a driver should not wait.
    turn_pause: 0.6
