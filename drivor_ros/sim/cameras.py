"""The ego's four cameras, drawn with OpenGL through EGL, so no display is needed."""

import contextlib
import importlib
import math
import weakref
from dataclasses import dataclass

import cv2
import moderngl
import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, rotate
from drivor_ros.core.records import Observation
from drivor_ros.core.rig import NUPLAN_RIG, Camera, Rig
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.render.figures import figure
from drivor_ros.sim.render.scenery import build_scenery
from drivor_ros.sim.render.views import views_of
from drivor_ros.sim.world.town import Town

MAX_SIDE = 4096
DEMO_SIZE = (196, 112)  # what the demo model was trained on
_ACTOR_RANGE = 160.0

# Each pair is a vertex shader and a fragment shader.
_WORLD_SHADERS = (
    """#version 330
        uniform mat4 clip_from_town;
        uniform vec3 sun, sunlight, skylight;
        uniform float visibility;
        in vec3 position, normal, colour;
        in float glow;
        out vec4 lit;
        void main() {
            gl_Position = clip_from_town * vec4(position, 1);
            vec3 light = skylight + sunlight * max(dot(normalize(normal), sun), 0);
            float depth = glow > 1 ? 0 : gl_Position.w / visibility;
            lit = vec4(colour * mix(light, vec3(1), min(glow, 1)), depth);
        }""",
    """#version 330
        uniform vec3 haze;
        in vec4 lit;
        out vec4 pixel;
        void main() { pixel = vec4(mix(haze, lit.rgb, 1 / (1 + lit.a)), 1); }""",
)
_LENS_SHADERS = (
    """#version 330
        in vec2 target, source;
        noperspective out vec2 at;
        void main() { gl_Position = vec4(target, 0, 1); at = source; }""",
    """#version 330
        uniform sampler2D pinhole;
        noperspective in vec2 at;
        out vec4 pixel;
        void main() { pixel = texture(pinhole, at); }""",
)


@dataclass(frozen=True, eq=False)
class _Sensor:
    """What OpenGL holds for one camera."""

    views: list[tuple[Array, moderngl.VertexArray]]  # as `View`, with the triangles uploaded
    pinhole: moderngl.Texture
    canvas: moderngl.Framebuffer  # draws into `pinhole`
    image: moderngl.Framebuffer


class Cameras:
    """A rig, lens distortion included. Make one, and use it from one thread."""

    def __init__(self, size: tuple[int, int] | None = None, rig: Rig | None = None) -> None:
        """`rig` is nuPlan's by default. `size` replaces each camera's own width and height."""
        cameras = rig or NUPLAN_RIG
        sizes = {name: size or (camera.width, camera.height) for name, camera in cameras.items()}
        for sides in sizes.values():
            if not all(1 < side <= MAX_SIDE for side in sides):
                raise DrivorError(f"an image's sides must be 2 to {MAX_SIDE} pixels, not {sides}")
        self.size = size
        self.rig = {name: camera.resized(*sizes[name]) for name, camera in cameras.items()}
        self._stated_rig = self.rig if rig else None
        # Mesa exports its LLVM to the whole process. Triton, which torch imports where it is
        # installed, has an LLVM of its own, and crashes the process if it is loaded after Mesa's.
        with contextlib.suppress(ImportError):
            importlib.import_module("triton")
        try:
            self._gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # glcontext raises nothing narrower
            raise DrivorError(
                f"cannot start OpenGL through EGL ({error}); on Debian or Ubuntu, install "
                "libegl1, libegl-mesa0 and libgl1-mesa-dri"
            ) from error
        weakref.finalize(self, self._gl.release)
        self._gl.gc_mode = "context_gc"
        self._world = self._gl.program(*_WORLD_SHADERS)
        self._lens = self._gl.program(*_LENS_SHADERS)
        self._sensors = {name: self._sensor(camera) for name, camera in self.rig.items()}
        self._town: Town | None = None

    def observe(self, episode: Episode) -> Observation:
        """All that a planner is given: uint8 RGB images, the ego's motion and the command."""
        with self._gl:
            if episode.town is not self._town:
                self._enter(episode)
            x, y, heading = episode.pose
            near = [a for a in episode.actors if math.dist(a.pose[:2], (x, y)) < _ACTOR_RANGE]
            meshes = (
                [self._upload(np.vstack([figure(a, episode.seed) for a in near]))] if near else []
            )
            vehicle_from_town = np.eye(4)
            vehicle_from_town[:2, :2] = rotate(np.eye(2), heading)
            vehicle_from_town[:3, 3] = (*rotate((-x, -y), -heading), vehicle.ROAD_Z)
            images = {
                name: self._draw(sensor, vehicle_from_town, [*meshes, self._scenery])
                for name, sensor in self._sensors.items()
            }
            self._gl.gc()
        return Observation(images, episode.ego, episode.command, self._stated_rig)

    def _enter(self, episode: Episode) -> None:
        scenery = build_scenery(episode.town, episode.seed)
        self._town, self._scenery = episode.town, self._upload(scenery.mesh)
        for name in ("sun", "sunlight", "skylight", "haze"):
            self._world[name] = tuple(getattr(scenery, name))
        self._world["visibility"] = scenery.visibility

    def _upload(self, mesh: Array) -> moderngl.VertexArray:
        layout = ("3f 3f 3f 1f", "position", "normal", "colour", "glow")
        return self._gl.vertex_array(self._world, [(self._gl.buffer(mesh), *layout)])

    def _draw(
        self, sensor: _Sensor, vehicle_from_town: Array, meshes: list[moderngl.VertexArray]
    ) -> Array:
        for clip_from_vehicle, warp in sensor.views:
            sensor.canvas.use()
            sensor.canvas.clear()
            self._gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
            self._world["clip_from_town"] = tuple((clip_from_vehicle @ vehicle_from_town).T.flat)
            for mesh in meshes:
                mesh.render()
            sensor.image.use()
            self._gl.enable_only(moderngl.NOTHING)
            sensor.pinhole.use()
            warp.render()
        rgba = np.empty((sensor.image.height, sensor.image.width, 4), np.uint8)
        sensor.image.read_into(rgba, components=4)
        return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)

    def _sensor(self, camera: Camera) -> _Sensor:
        # Small images are drawn larger and shrunk, or lane markings would break up.
        scale = float(np.clip(720 / camera.width, 1.0, 2.25))
        drawn = (round(camera.width * scale), round(camera.height * scale))
        pinhole = self._gl.texture(drawn, 4)
        pinhole.repeat_x = pinhole.repeat_y = False
        canvas = self._gl.framebuffer(pinhole, self._gl.depth_renderbuffer(drawn))
        image = self._gl.framebuffer(self._gl.renderbuffer((camera.width, camera.height)))
        image.clear()  # what no view covers stays black
        views = []
        for view in views_of(camera):
            content = (self._gl.buffer(view.triangles.tobytes()), "2f 2f", "target", "source")
            views.append((view.clip_from_vehicle, self._gl.vertex_array(self._lens, [content])))
        return _Sensor(views, pinhole, canvas, image)
