"""From plans to messages and videos. Imports no ROS: it is handed the message classes."""
