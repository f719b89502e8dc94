"""The follower's parameters. The launch file reads them, so this imports nothing heavy."""

from dataclasses import dataclass

from drivor_ros.core.declared import setting
from drivor_ros.core.settings import VehicleSettings


@dataclass(frozen=True)
class FollowerSettings(VehicleSettings):
    plan_timeout: float = setting(
        0.8, "Brake once the newest plan's images are this many seconds old", bounds=(0.1, 4.0)
    )
    odom_timeout: float = setting(
        0.3, "Brake once the newest odometry is this many seconds old", bounds=(0.05, 1.0)
    )
    resume_after: float = setting(
        0.5, "Seconds of healthy input after a fault before it follows again", bounds=(0.0, 10.0)
    )
    latch_after: float = setting(
        3.0, "Seconds without following after which it must be enabled again", bounds=(0.0, 600.0)
    )
    stop_deceleration: float = setting(
        4.0, "m/s² when it brakes for a fault, up to max_braking", bounds=(0.1, 15.0)
    )
    look_ahead_time: float = setting(
        0.9, "Seconds to the point that it steers for; more is calmer", bounds=(0.2, 3.0)
    )
    steering_lag: float = setting(
        0.2, "Seconds by which the wheels trail the steering command", bounds=(0.01, 1.0)
    )
    speed_lag: float = setting(
        0.2, "Seconds by which the speed trails the speed command", bounds=(0.01, 2.0)
    )
    stamped_twist: bool = setting(True, "~/cmd_vel is a TwistStamped; false makes it a Twist")
    start_enabled: bool = setting(
        False, "For simulators, with use_sim_time: enabled at the start of each drive"
    )
