<?xml version="1.0"?>
<!-- A desk-top arm of four hinges with a parallel gripper. At the zero pose it points straight up, with the gripper open. -->
<robot name="small_arm">
  <material name="grey"><color rgba="0.35 0.37 0.4 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.02"/>
      <mass value="1.0"/>
      <inertia ixx="1.03e-03" iyy="1.03e-03" izz="1.80e-03" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.02"/><geometry><cylinder radius="0.06" length="0.04"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 0.02"/><geometry><cylinder radius="0.06" length="0.04"/></geometry></collision>
  </link>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.025"/>
      <mass value="0.3"/>
      <inertia ixx="1.54e-04" iyy="1.54e-04" izz="1.84e-04" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><cylinder radius="0.035" length="0.05"/></geometry><material name="orange"/></visual>
    <collision><origin xyz="0 0 0.025"/><geometry><cylinder radius="0.035" length="0.05"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="0.3"/>
      <inertia ixx="1.04e-03" iyy="1.02e-03" izz="6.25e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.1"/><geometry><box size="0.03 0.04 0.2"/></geometry><material name="orange"/></visual>
    <visual>
      <origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.06"/></geometry><material name="grey"/>
    </visual>
    <collision><origin xyz="0 0 0.1"/><geometry><box size="0.03 0.04 0.2"/></geometry></collision>
  </link>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="0.2"/>
      <inertia ixx="6.82e-04" iyy="6.77e-04" izz="2.54e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.1"/><geometry><box size="0.025 0.03 0.2"/></geometry><material name="orange"/></visual>
    <visual>
      <origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.024" length="0.05"/></geometry><material name="grey"/>
    </visual>
    <collision><origin xyz="0 0 0.1"/><geometry><box size="0.025 0.03 0.2"/></geometry></collision>
  </link>
  <link name="palm">
    <inertial>
      <origin xyz="0 0 0.035"/>
      <mass value="0.1"/>
      <inertia ixx="5.67e-05" iyy="1.08e-05" izz="6.08e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.035"/><geometry><box size="0.03 0.08 0.02"/></geometry><material name="orange"/></visual>
    <visual>
      <origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.026" length="0.04"/></geometry><material name="grey"/>
    </visual>
    <collision><origin xyz="0 0 0.035"/><geometry><box size="0.03 0.08 0.02"/></geometry></collision>
  </link>
  <link name="left_finger">
    <inertial>
      <origin xyz="0 0 0.025"/>
      <mass value="0.02"/>
      <inertia ixx="4.27e-06" iyy="4.83e-06" izz="7.73e-07" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><box size="0.02 0.008 0.05"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 0.025"/><geometry><box size="0.02 0.008 0.05"/></geometry></collision>
  </link>
  <link name="right_finger">
    <inertial>
      <origin xyz="0 0 0.025"/>
      <mass value="0.02"/>
      <inertia ixx="4.27e-06" iyy="4.83e-06" izz="7.73e-07" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.025"/><geometry><box size="0.02 0.008 0.05"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 0.025"/><geometry><box size="0.02 0.008 0.05"/></geometry></collision>
  </link>

  <joint name="waist" type="revolute">
    <parent link="base"/><child link="turret"/>
    <origin xyz="0 0 0.04"/><axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" effort="5" velocity="3"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/>
    <origin xyz="0 0 0.06"/><axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="8" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/>
    <origin xyz="0 0 0.2"/><axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="2.4" effort="5" velocity="3"/>
  </joint>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/><child link="palm"/>
    <origin xyz="0 0 0.2"/><axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="2" velocity="3"/>
  </joint>
  <joint name="grip" type="prismatic">
    <parent link="palm"/><child link="left_finger"/>
    <origin xyz="0 0.034 0.045"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.029" effort="40" velocity="0.2"/>
  </joint>
  <joint name="grip_mirror" type="prismatic">
    <parent link="palm"/><child link="right_finger"/>
    <origin xyz="0 -0.034 0.045"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.029" effort="40" velocity="0.2"/>
    <mimic joint="grip"/>
  </joint>
</robot>
