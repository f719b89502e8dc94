"""Every parameter, declared once. The node, replay and the reference table all read this."""

from collections.abc import Mapping
from dataclasses import dataclass

from drivor_ros.core.declared import DeclaredSettings, setting
from drivor_ros.core.json_value import Json
from drivor_ros.core.records import MAX_REFINE_ROUNDS
from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.vehicle import Vehicle

ODOM = "odom"
REQUIRED_INPUTS = (*CAMERAS, ODOM)


@dataclass(frozen=True)
class VehicleSettings(DeclaredSettings):
    """What the planner and the follower both know of the vehicle and its odometry."""

    odom_topic: str = setting(
        "odom", "Odometry, PoseStamped, PoseWithCovarianceStamped or NavSatFix; or /tf"
    )
    twist_topic: str = setting("twist", "TwistStamped beside a pose; optional")
    imu_topic: str = setting("imu", "Imu beside a NavSatFix, or beside a pose with z down")
    vehicle_frame: str = setting("base_link", "The vehicle's TF frame: x forward, y left, z up")
    rear_axle_offset: tuple[float, float] = setting(
        (0.0, 0.0), "x and y of the rear axle's centre in vehicle_frame", bounds=(-20, 20)
    )
    wheelbase: float = setting(Vehicle.wheelbase, "Metres", bounds=(0.1, 15))
    vehicle_size: tuple[float, float, float] = setting(
        (Vehicle.length, Vehicle.width, Vehicle.height),
        "Length, width and height in metres",
        bounds=(0.05, 30),
    )
    rear_overhang: float = setting(
        Vehicle.rear_overhang, "Metres from the rear axle to the rear end", bounds=(0, 10)
    )
    max_speed: float = setting(Vehicle.max_speed, "m/s; the follower keeps to it", bounds=(0.1, 60))
    max_acceleration: float = setting(Vehicle.max_acceleration, "m/s²", bounds=(0.1, 15))
    max_braking: float = setting(Vehicle.max_braking, "m/s², positive", bounds=(0.1, 15))
    max_steering_angle: float = setting(
        Vehicle.max_steering_angle, "Radians, at the front wheels", bounds=(0.05, 1.5)
    )
    max_steering_rate: float = setting(
        Vehicle.max_steering_rate, "rad/s, at the front wheels", bounds=(0.01, 20)
    )

    @property
    def vehicle(self) -> Vehicle:
        length, width, height = self.vehicle_size
        return Vehicle(
            wheelbase=self.wheelbase,
            length=length,
            width=width,
            height=height,
            rear_overhang=self.rear_overhang,
            max_speed=self.max_speed,
            max_acceleration=self.max_acceleration,
            max_braking=self.max_braking,
            max_steering_angle=self.max_steering_angle,
            max_steering_rate=self.max_steering_rate,
        )


@dataclass(frozen=True)
class Settings(VehicleSettings):
    profile: str = setting(
        "balanced", "A built-in profile, one from profiles_file, or custom", live=True
    )
    weights: tuple[float, float, float, float, float, float] = setting(
        (1.0, 1.0, 1.0, 5.0, 5.0, 2.0), "For custom: nc, dac, ddc, ttc, ep, comfort", live=True
    )
    command: str = setting(
        "straight",
        "The command while there is no route",
        live=True,
        choices=("straight", "left", "right"),
    )
    hysteresis: float = setting(
        0.0,
        "Keep to the last path while its score is within this share of the best; 0 is off",
        live=True,
        bounds=(0.0, 0.5),
    )
    max_plan_age: float = setting(
        0.5,
        "Plans whose image is older than this many seconds are withheld",
        live=True,
        bounds=(0.0, 3600.0),
    )
    refine: int = setting(
        0,
        "Rounds of search for a better plan than the winner; 0 is off",
        live=True,
        bounds=(0, MAX_REFINE_ROUNDS),
    )
    profiles_file: str = setting("", "YAML file of your own profiles")

    checkpoint: str = setting("navsim_v1", "A name from `drivor weights list`, or a file")
    device: str = setting("auto", "auto, cpu, cuda or cuda:N")
    backend: str = setting(
        "auto",
        "How the network runs",
        choices=("auto", "cuda_graph", "openvino", "onnxruntime", "eager"),
    )
    precision: str = setting(
        "auto", "The image encoder's number format", choices=("auto", "fp32", "fp16", "bf16")
    )
    image_size: tuple[int, int] = setting(
        (0, 0), "Width and height, for an authors'-format file not made for 1148x672"
    )

    cameras: tuple[str, ...] = setting(CAMERAS, "The cameras that the vehicle has", choices=CAMERAS)
    front_topic: str = setting("camera/front/image_raw", "The camera that looks ahead")
    back_topic: str = setting("camera/back/image_raw", "The camera that looks back")
    left_topic: str = setting("camera/left/image_raw", "The camera that looks about 55° left")
    right_topic: str = setting("camera/right/image_raw", "The camera that looks about 55° right")
    accel_topic: str = setting("accel", "geometry_msgs/AccelWithCovarianceStamped; optional")
    route_topic: str = setting("route", "nav_msgs/Path or Autoware's Path; optional")
    command_topic: str = setting("command", "std_msgs/String: left, straight or right; optional")
    image_transport: str = setting(
        "raw",
        "With compressed, each camera's topic gets /compressed",
        choices=("raw", "compressed"),
    )
    reliability: str = setting(
        "auto",
        "The subscriptions' QoS; auto matches each publisher",
        choices=("auto", "reliable", "best_effort"),
    )
    time_offsets: tuple[float, float, float, float, float] = setting(
        (0.0,) * 5, "Seconds added to the stamps of front, back, left, right and odom"
    )

    calibration: str = setting("", "YAML file that overrides CameraInfo and /tf_static")
    autoware: bool = setting(False, "Also publish Autoware's messages under ~/autoware")

    def topic(self, name: str) -> str:
        return getattr(self, f"{name}_topic")

    @property
    def network_size(self) -> tuple[int, int] | None:
        """`image_size` as `Planner.load` takes it."""
        return self.image_size if any(self.image_size) else None


SETTINGS = Settings.entries()


def typed_arguments(
    texts: Mapping[str, str], kind: type[DeclaredSettings] = Settings
) -> dict[str, Json]:
    """Those of the texts that name one of `kind`'s settings, as checked values."""
    known = {name: text for name, text in texts.items() if name in kind.entries()}
    settings = kind().updated(known)
    return {name: getattr(settings, name) for name in known}
