"""Retrieve: search meshes by shape, find duplicates, and align meshes and point sets.

Pictures are in `lineament.mesh.pictures`.
"""

from lineament._meshes import Mesh, read_mesh
from lineament.mesh.alignment import Alignment, align
from lineament.mesh.duplicates import Duplicate, find_duplicates
from lineament.mesh.embedding import LLE, lle
from lineament.mesh.index import Hit, Hits, MeshIndex
from lineament.mesh.metrics import RetrievalScores, retrieval_scores
from lineament.mesh.point_sets import fft_signature, modified_hausdorff
from lineament.mesh.registration import Registration, icp
from lineament.mesh.views import render_views, view_cameras

__all__ = [
    "LLE",
    "Alignment",
    "Duplicate",
    "Hit",
    "Hits",
    "Mesh",
    "MeshIndex",
    "Registration",
    "RetrievalScores",
    "align",
    "fft_signature",
    "find_duplicates",
    "icp",
    "lle",
    "modified_hausdorff",
    "read_mesh",
    "render_views",
    "retrieval_scores",
    "view_cameras",
]
