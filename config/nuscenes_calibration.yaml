# Nominal figures for a nuScenes vehicle. Each log's own calibration differs a little.
front:
  image_width: 1600
  image_height: 900
  camera_matrix: [1266, 0, 816, 0, 1266, 492, 0, 0, 1]
  position: [1.70, 0.02, 1.51]
  yaw_pitch_roll: [0.3, 0.3, 0.0]
back:
  image_width: 1600
  image_height: 900
  camera_matrix: [809, 0, 829, 0, 809, 482, 0, 0, 1]
  position: [0.03, 0.0, 1.58]
  yaw_pitch_roll: [179.9, -1.0, 0.2]
left:
  image_width: 1600
  image_height: 900
  camera_matrix: [1273, 0, 827, 0, 1273, 480, 0, 0, 1]
  position: [1.52, 0.49, 1.51]
  yaw_pitch_roll: [55.2, -0.1, 0.1]
right:
  image_width: 1600
  image_height: 900
  camera_matrix: [1261, 0, 808, 0, 1261, 495, 0, 0, 1]
  position: [1.55, -0.49, 1.50]
  yaw_pitch_roll: [-56.4, 0.8, 0.5]
