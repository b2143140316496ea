from lineament.mesh.embedding import LLE, lle
from lineament.mesh.geometry import Mesh, read_mesh
from lineament.mesh.point_sets import fft_signature, modified_hausdorff
from lineament.mesh.registration import icp
from lineament.mesh.views import render_views, view_cameras
