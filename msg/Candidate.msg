# The pose at image time, then 8 poses 0.5 s apart, in the odometry's frame.
nav_msgs/Path path

# Predicted sub-scores, from 0 to 1.
float32 nc       # no at-fault collision
float32 dac      # stays on the drivable area
float32 ddc      # keeps to the route's lanes and direction
float32 ttc      # keeps a safe time to collision
float32 ep       # progress
float32 comfort

# The sub-scores weighted by the profile, from 0 to 1.
float32 score
