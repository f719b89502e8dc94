"""From messages to observations. Imports no ROS, so bags and the node share it."""
