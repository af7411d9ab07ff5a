cmake_minimum_required(VERSION 3.16)
project(vvad_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Audio.msg
  msg/Face.msg
  msg/FusedSpeaking.msg
  msg/Speaking.msg
  msg/SpeakingLips.msg
  msg/Turn.msg
  msg/VoiceActivity.msg
  msg/VoiceCues.msg
  DEPENDENCIES builtin_interfaces sensor_msgs std_msgs
)

# rosidl has already made a Python package of this name, so the sources go in beside its files.
ament_get_python_install_dir(python_dir)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  vvad_ros/*.py vvad_ros/py.typed vvad_ros/messages/definitions/*.msg vvad_ros/models/weights/*)
list(REMOVE_ITEM sources vvad_ros/__init__.py)
foreach(source IN LISTS sources)
  get_filename_component(folder ${source} DIRECTORY)
  install(FILES ${source} DESTINATION ${python_dir}/${folder})
endforeach()

set(VVAD_PYTHON "/usr/bin/env python3" CACHE STRING
  "The interpreter that runs the nodes. With a venv's, the venv need not be activated.")
function(install_executable name module function)
  configure_file(scripts/executable.py.in executables/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/executables/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()

foreach(node vvad_node audio_vad_node fusion_node hri_bridge_node replay_node overlay_node)
  install_executable(${node} vvad_ros.nodes.${node} main)
endforeach()
install_executable(vvad vvad_ros.cli.main console)
install(PROGRAMS ${PROJECT_BINARY_DIR}/executables/vvad DESTINATION bin)

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test TIMEOUT 1800 ENV VVAD_REQUIRE_ROS=1
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
