"""Builds every message as bytes, which rclpy publishes and a bag stores. Imports no ROS."""
