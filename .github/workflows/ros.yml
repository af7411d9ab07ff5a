name: ROS 2

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container:
      image: ros:${{ matrix.distro }}
      # Fast DDS keeps 32 MB for each node in /dev/shm, and Docker's has 64.
      options: --shm-size=2g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/vvad_ros

      - name: Install the system's packages
        run: |
          apt-get update
          apt-get install -y python3-venv iproute2
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y

      - name: Install as on a robot
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          src/vvad_ros/scripts/install-on-robot

      - name: Build again, for the tests to run in the venv
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          source .venv/bin/activate
          pip install torchvision --no-deps --index-url https://download.pytorch.org/whl/cpu
          pip install "./src/vvad_ros[papers]" "numpy<2" "pytest>=7,<9" hypothesis
          python -m colcon build --cmake-args "-DPython3_EXECUTABLE=$(command -v python)"

      - name: Test
        run: |
          source install/setup.bash
          source .venv/bin/activate
          # Without these, the launch tests would skip, and the job would pass.
          python -c "import launch_ros, ros2launch"
          python -m colcon test --event-handlers console_direct+
          python -m colcon test-result --verbose
