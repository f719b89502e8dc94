# The mounts of Autoware's CARLA sensor kit, whose own file has y to the right.
# The lenses come from CameraInfo. For a real vehicle, set calibration to "" to use its TF.
front: {position: [2.225, 0.0, 1.6], yaw_pitch_roll: [0, 0, 0]}
back: {position: [-0.575, 0.0, 1.6], yaw_pitch_roll: [180, 0, 0]}
left: {position: [1.695, 0.55, 1.6], yaw_pitch_roll: [55, 0, 0]}
right: {position: [1.695, -0.55, 1.6], yaw_pitch_roll: [-55, 0, 0]}
