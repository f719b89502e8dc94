# The chosen plan for a controller: points 0.1 s apart, starting at the pose at the header's stamp.
std_msgs/Header header
TrajectoryPoint[] points
