"""From an observation to a plan."""

from drivor_ros.core.records import Command, EgoState, Observation, Plan
from drivor_ros.planning.planner import Planner

__all__ = ["Command", "EgoState", "Observation", "Plan", "Planner"]
