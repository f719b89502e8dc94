builtin_interfaces/Duration time_from_start
geometry_msgs/Pose pose  # of the rear axle
float32 speed            # m/s along the heading
float32 acceleration     # m/s^2 along the heading
float32 yaw_rate         # rad/s, positive to the left
