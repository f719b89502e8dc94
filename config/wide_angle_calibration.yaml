# An example for the simulator: 4:3 cameras that see 94° across and look 8° down, in the places of
# nuPlan's. The planner's warp corrects both, so this rig needs no training.
front:
  image_width: 640
  image_height: 480
  camera_matrix: [340, 0, 324, 0, 340, 236, 0, 0, 1]
  distortion_coefficients: [-0.14, 0.025, 0.001, -0.0005, 0]
  position: [1.655, -0.012, 1.491]
  yaw_pitch_roll: [0, 8, 0]
back:
  image_width: 640
  image_height: 480
  camera_matrix: [340, 0, 324, 0, 340, 236, 0, 0, 1]
  distortion_coefficients: [-0.14, 0.025, 0.001, -0.0005, 0]
  position: [-0.475, 0.024, 1.434]
  yaw_pitch_roll: [180, 8, 0]
left:
  image_width: 640
  image_height: 480
  camera_matrix: [340, 0, 324, 0, 340, 236, 0, 0, 1]
  distortion_coefficients: [-0.14, 0.025, 0.001, -0.0005, 0]
  position: [1.631, 0.120, 1.481]
  yaw_pitch_roll: [55, 8, 0]
right:
  image_width: 640
  image_height: 480
  camera_matrix: [340, 0, 324, 0, 340, 236, 0, 0, 1]
  distortion_coefficients: [-0.14, 0.025, 0.001, -0.0005, 0]
  position: [1.618, -0.155, 1.490]
  yaw_pitch_roll: [-56, 8, 0]
