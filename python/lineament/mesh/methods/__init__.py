"""The ways to describe and compare meshes, by name."""

from lineament.mesh.methods.base import Descriptors, Method
from lineament.mesh.methods.paper import LleFft, LleIcp
from lineament.mesh.methods.views import Views

METHODS: dict[str, Method] = {"views": Views(), "lle-icp": LleIcp(), "lle-fft": LleFft()}

__all__ = ["METHODS", "Descriptors", "Method"]
