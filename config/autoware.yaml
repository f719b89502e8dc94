# For Autoware with its CARLA sensor kit. Nothing is published on the controller's input.
/**:
  ros__parameters:
    front_topic: /sensing/camera/CAM_FRONT/image_raw
    back_topic: /sensing/camera/CAM_BACK/image_raw
    left_topic: /sensing/camera/CAM_FRONT_LEFT/image_raw
    right_topic: /sensing/camera/CAM_FRONT_RIGHT/image_raw
    odom_topic: /localization/kinematic_state
    accel_topic: /localization/acceleration
    autoware: true
    calibration: autoware
