# For a bag laid out as nuscenes2bag writes it, which has no CameraInfo and no twist.
/**:
  ros__parameters:
    front_topic: /cam_front/raw
    back_topic: /cam_back/raw
    left_topic: /cam_front_left/raw
    right_topic: /cam_front_right/raw
    odom_topic: /odom
    calibration: nuscenes
