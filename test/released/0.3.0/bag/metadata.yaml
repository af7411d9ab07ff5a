rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 80000000
  files:
  - duration:
      nanoseconds: 80000000
    message_count: 20
    path: bag.mcap
    starting_time:
      nanoseconds_since_epoch: 1000000000
  message_count: 20
  relative_file_paths:
  - bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 3
    topic_metadata:
      name: /audio
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vvad_ros/msg/Audio
      type_description_hash: 
        RIHS01_b442df3f0bb6d4d83fb60f551f798b2f6948122801afb2fb76d9897b4cf19241
  - message_count: 3
    topic_metadata:
      name: /image_raw/compressed
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 3
    topic_metadata:
      name: /speaking
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vvad_ros/msg/Speaking
      type_description_hash: 
        RIHS01_2fe2269877cb8d7b8154137a67c1bdfd9fb4d9d987014bcd3d3f15a86ae28bc4
  - message_count: 3
    topic_metadata:
      name: /speaking/any
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Bool
      type_description_hash: 
        RIHS01_feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9
  - message_count: 3
    topic_metadata:
      name: /voice_activity
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vvad_ros/msg/VoiceActivity
      type_description_hash: 
        RIHS01_3350bad5fd6c8af00a08121adbd734109ba385cfedc2ce97eaafbc95573c8a88
  - message_count: 3
    topic_metadata:
      name: /speaking/fused
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vvad_ros/msg/FusedSpeaking
      type_description_hash: 
        RIHS01_2b9351dc8e19960e68285b59baff99348019538f9c1615f67600e1805f880389
  - message_count: 2
    topic_metadata:
      name: /speaking/turns
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vvad_ros/msg/Turn
      type_description_hash: 
        RIHS01_bec8590cc26730746573f5aa24a6e72cd3ffe1fb960e451b16988ba2d05641f6
  version: 8
