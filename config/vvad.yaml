# An example for params_file:=. docs/nodes.md lists every parameter.
/**/vvad_node:
  ros__parameters:
    device: auto
    max_faces: 4
    # Bridge the pauses between sentences, at the cost of a later end.
    min_silence: 0.4
