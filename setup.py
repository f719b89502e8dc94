"""For `pip install`: everything but the nodes. colcon builds with CMakeLists.txt instead."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))
bags = ["av>=16", "mcap>=1.2", "rosbags>=0.10.10", "zstandard>=0.22"]
oracle = ["numba>=0.60"]
sim = [
    *oracle,
    "eclipse-sumo==1.28.0",
    "joblib>=1.5",
    "libsumo==1.28.0",
    "moderngl>=5.10",
    "shapely>=2.1",
]

setup(
    name="drivor_ros",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["drivor_ros*"]),
    package_data={"": ["*.*", "*/*.*", "*/*/*.*"], "drivor_ros": ["share/*/*.*"]},
    exclude_package_data={"": ["__pycache__/*"]},
    install_requires=[
        *bags,
        "numpy>=1.26",
        "opencv-python-headless>=4.8",
        "openvino>=2025.4; 'tegra' not in platform_release",  # the CPU backend; not on a Jetson
        "packaging>=24.2",  # for the setuptools that torch brings; Humble's is older
        "pillow>=10",
        "pydantic>=2.5",
        "pyyaml>=5.4",
        "pymap3d>=3",
        "rich>=13",
        "ruamel.yaml>=0.17",
        "safetensors>=0.4",
        "scipy>=1.11",
        "timm>=1.0.15",
        "torch>=2.11",
        "typer>=0.15",
        "typing-extensions>=4.10",
    ],
    extras_require={
        "sim": sim,
        "train": [*oracle, "accelerate>=1", "peft>=0.14", "tensorboard>=2.16"],
        "export": ["onnx>=1.17", "onnxruntime>=1.20", "onnxscript>=0.5"],
        "dev": [
            "hypothesis",
            "import-linter",
            "mypy",
            "pytest",
            "pytest-xdist",
            "ruff",
            "selenium>=4.35",
        ],
    },
    entry_points={"console_scripts": ["drivor = drivor_ros.cli.main:main"]},
)
