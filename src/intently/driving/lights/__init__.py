"""Traffic lights: what they showed, which lanes they govern, and what is wrong with their logs."""

from intently.driving.lights.answers import Lights
from intently.driving.lights.assessment import assess
from intently.driving.lights.stream import LightStream

__all__ = ["LightStream", "Lights", "assess"]
