# The cameras of carla_objects.json. 80 degrees covers the training lens's corners.
front:
  image_width: 1920
  image_height: 1080
  horizontal_fov: 80
  position: [0.25, 0.0, 1.82]
  yaw_pitch_roll: [0, 0, 0]
back:
  image_width: 1920
  image_height: 1080
  horizontal_fov: 80
  position: [-1.87, 0.0, 1.76]
  yaw_pitch_roll: [180, 0, 0]
left:
  image_width: 1920
  image_height: 1080
  horizontal_fov: 80
  position: [0.23, 0.12, 1.81]
  yaw_pitch_roll: [55, 0, 0]
right:
  image_width: 1920
  image_height: 1080
  horizontal_fov: 80
  position: [0.22, -0.15, 1.82]
  yaw_pitch_roll: [-55, 0, 0]
