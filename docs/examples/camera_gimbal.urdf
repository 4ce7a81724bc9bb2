<?xml version="1.0" encoding="utf-8"?>
<!-- A three-axis gimbal that hangs from its mount and carries a camera of 1.1 kg. The values are invented.
     x points along the lens and z up. The three axes meet 0.16 m below the mount. -->
<robot name="camera_gimbal">
  <link name="mount"/>

  <joint name="pan" type="revolute">
    <parent link="mount"/>
    <child link="pan_arm"/>
    <origin xyz="0 0 -0.03"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" velocity="6" effort="1.5"/>
    <dynamics damping="0.006" friction="0.012"/>
  </joint>

  <!-- With the roll motor, behind the camera. -->
  <link name="pan_arm">
    <inertial>
      <origin xyz="-0.085 0 -0.085"/>
      <mass value="0.34"/>
      <inertia ixx="0.00105" ixy="0" ixz="-0.00055" iyy="0.0016" iyz="0" izz="0.0007"/>
    </inertial>
  </link>

  <joint name="roll" type="revolute">
    <parent link="pan_arm"/>
    <child link="roll_arm"/>
    <origin xyz="-0.11 0 -0.13"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.5" upper="1.5" velocity="5" effort="1.2"/>
    <dynamics damping="0.005" friction="0.01"/>
  </joint>

  <!-- With the tilt motor, to the left of the camera. -->
  <link name="roll_arm">
    <inertial>
      <origin xyz="0.07 0.062 0.012"/>
      <mass value="0.28"/>
      <inertia ixx="0.0006" ixy="-0.00035" ixz="0" iyy="0.0007" iyz="0" izz="0.0012"/>
    </inertial>
  </link>

  <joint name="tilt" type="revolute">
    <parent link="roll_arm"/>
    <child link="cradle"/>
    <origin xyz="0.11 0.09 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.0" upper="1.6" velocity="6" effort="1.2"/>
    <dynamics damping="0.004" friction="0.008"/>
  </joint>

  <link name="cradle">
    <inertial>
      <origin xyz="0 -0.06 -0.035"/>
      <mass value="0.15"/>
      <inertia ixx="0.00036" ixy="0" ixz="0" iyy="0.00009" iyz="-0.00008" izz="0.00032"/>
    </inertial>
  </link>

  <joint name="plate" type="fixed">
    <parent link="cradle"/>
    <child link="camera"/>
    <origin xyz="0 -0.107 0"/>
  </joint>

  <!-- Slightly out of balance: 3 mm too far forward, and 2 mm too low. -->
  <link name="camera">
    <visual>
      <geometry>
        <box size="0.17 0.13 0.095"/>
      </geometry>
    </visual>
    <inertial>
      <origin xyz="0.003 0 0.0025"/>
      <mass value="1.1"/>
      <inertia ixx="0.0018" ixy="0.00015" ixz="0.0001" iyy="0.0031" iyz="0" izz="0.0036"/>
    </inertial>
  </link>
</robot>
